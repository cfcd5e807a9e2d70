const list = (text: string): string[] => text.trim().split(/,\s*/);

export const REGIONS = list('AFRICA, AMERICA, ASIA, EUROPE, MIDDLE EAST');
export const NATIONS = list(`
  ALGERIA, ARGENTINA, BRAZIL, CANADA, EGYPT, ETHIOPIA, FRANCE, GERMANY, INDIA, INDONESIA, IRAN, IRAQ, JAPAN, JORDAN,
  KENYA, MOROCCO, MOZAMBIQUE, PERU, CHINA, ROMANIA, SAUDI ARABIA, VIETNAM, RUSSIA, UNITED KINGDOM, UNITED STATES`);
export const REGION_OF_NATION = [0, 1, 1, 1, 4, 0, 3, 3, 2, 2, 4, 4, 2, 4, 0, 0, 0, 1, 2, 3, 4, 2, 3, 3, 1];

export const SEGMENTS = list('AUTOMOBILE, BUILDING, FURNITURE, MACHINERY, HOUSEHOLD');
export const PRIORITIES = list('1-URGENT, 2-HIGH, 3-MEDIUM, 4-NOT SPECIFIED, 5-LOW');
export const INSTRUCTIONS = list('DELIVER IN PERSON, COLLECT COD, NONE, TAKE BACK RETURN');
export const SHIP_MODES = list('REG AIR, AIR, RAIL, SHIP, TRUCK, MAIL, FOB');

export const TYPE_SYLLABLES = [
  list('STANDARD, SMALL, MEDIUM, LARGE, ECONOMY, PROMO'),
  list('ANODIZED, BURNISHED, PLATED, POLISHED, BRUSHED'),
  list('TIN, NICKEL, BRASS, STEEL, COPPER'),
];
export const CONTAINER_SYLLABLES = [
  list('SM, LG, MED, JUMBO, WRAP'),
  list('CASE, BOX, BAG, JAR, PKG, PACK, CAN, DRUM'),
];

/** 92 words, as in the specification, so that Q9's "green" and Q20's "forest" select the same share of parts. */
export const COLOURS = [
  ...list('green, forest'),
  ...list('pale, deep, warm, cool, dull, rich').flatMap((shade) =>
    list('red, blue, gold, grey, pink, teal, plum, sand, rose, lime, navy, rust, jade, mint, ruby').map(
      (hue) => shade + hue,
    ),
  ),
];

export const COMMENT_WORDS = list(`
  pending, regular, express, final, careful, quiet, bold, even, late, early, accounts, deposits, packages, invoices,
  pallets, crates, returns, orders, arrive, wait, move, settle, ship, follow, above, beside, after, among, slowly, soon`);
