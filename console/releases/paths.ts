export function releasePath(release: string): string {
  return `api/releases/${encodeURIComponent(release)}`;
}

export function treePath(release: string, tree: string, node?: string): string {
  const query = node === undefined ? '' : `?${new URLSearchParams({ node })}`;
  return `${releasePath(release)}/trees/${encodeURIComponent(tree)}${query}`;
}
