interface Region {
  readonly continent: string;
  readonly country: string;
  readonly name: string;
  /** Each city's share of the customers, relative to all other cities'. The smallest are too small to be shown. */
  readonly cities: Readonly<Record<string, number>>;
}

const EUROPE = 'Europe';
const AMERICA = 'North America';
const ASIA = 'Asia';

export const REGIONS: readonly Region[] = [
  { continent: AMERICA, country: 'US', name: 'California', cities: { 'Los Angeles': 330, Oakland: 190, Fresno: 60 } },
  { continent: AMERICA, country: 'US', name: 'New York', cities: { 'New York': 420, Buffalo: 50, Ithaca: 8 } },
  { continent: AMERICA, country: 'US', name: 'Texas', cities: { Houston: 170, Austin: 140, Marfa: 1 } },
  { continent: AMERICA, country: 'CA', name: 'Ontario', cities: { Toronto: 220, Ottawa: 70 } },
  { continent: AMERICA, country: 'CA', name: 'Quebec', cities: { Montreal: 140, Sherbrooke: 20 } },
  { continent: EUROPE, country: 'DE', name: 'Bavaria', cities: { Munich: 260, Nuremberg: 90, Passau: 10 } },
  { continent: EUROPE, country: 'DE', name: 'Hesse', cities: { Frankfurt: 180, Kassel: 40 } },
  { continent: EUROPE, country: 'DE', name: 'Saxony', cities: { Leipzig: 110, Dresden: 90, Rathen: 1 } },
  { continent: EUROPE, country: 'GB', name: 'England', cities: { London: 380, Manchester: 130, Bristol: 70 } },
  { continent: EUROPE, country: 'GB', name: 'Scotland', cities: { Glasgow: 70, Edinburgh: 60, Portree: 1 } },
  { continent: EUROPE, country: 'FR', name: 'Ile-de-France', cities: { Paris: 300, Versailles: 30 } },
  { continent: EUROPE, country: 'FR', name: 'Occitanie', cities: { Toulouse: 100, Montpellier: 60 } },
  { continent: ASIA, country: 'JP', name: 'Kanto', cities: { Tokyo: 250, Yokohama: 80 } },
  { continent: ASIA, country: 'JP', name: 'Kansai', cities: { Osaka: 110, Kyoto: 50, Nara: 9 } },
];

/** From the category that the young favour to the one that the old do. */
export const CATEGORIES = [
  { name: 'games', typicalPrice: 30, goods: ['puzzle', 'board game', 'controller', 'dice set'] },
  { name: 'clothing', typicalPrice: 40, goods: ['jacket', 'shirt', 'scarf', 'boots'] },
  { name: 'electronics', typicalPrice: 90, goods: ['headphones', 'speaker', 'keyboard', 'camera'] },
  { name: 'kitchen', typicalPrice: 35, goods: ['kettle', 'pan', 'knife', 'grinder'] },
  { name: 'books', typicalPrice: 16, goods: ['atlas', 'cookbook', 'novel', 'field guide'] },
  { name: 'garden', typicalPrice: 28, goods: ['spade', 'planter', 'hose', 'lantern'] },
] as const;

export const EDITIONS = ['Classic', 'Compact', 'Deluxe', 'Everyday', 'Travel'];

export const LANDING_PAGES = {
  '/home': 25,
  '/shop/electronics/headphones': 14,
  '/shop/electronics/cameras': 6,
  '/shop/clothing/jackets': 9,
  '/shop/clothing/boots': 5,
  '/shop/kitchen/kettles': 6,
  '/shop/garden/planters': 4,
  '/offers/welcome': 13,
  '/offers/winter': 6,
  '/blog/guides/coffee': 7,
  '/blog/guides/hiking': 3,
  '/help/returns': 2,
};
