/** Amounts as the API reports them: millicores, bytes and counts. */
export type Resources = Record<string, number>;

export const GPU = "nvidia.com/gpu";
export const CPU = "cpu";
export const MEMORY = "memory";
const GPU_MODEL_PREFIX = "gpu-model/";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const LABELS = new Map([
  [GPU, "GPU"],
  [CPU, "CPU"],
  [MEMORY, "Memory"],
]);
const upToOneDecimal = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const upToThreeDecimals = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

export const formatNumber = (number: number) => upToOneDecimal.format(number);

export const isGpuModel = (resource: string) => resource.startsWith(GPU_MODEL_PREFIX);

export function resourceLabel(resource: string): string {
  if (isGpuModel(resource)) return resource.slice(GPU_MODEL_PREFIX.length).replace(/^(NVIDIA|Tesla)-/, "");
  return LABELS.get(resource) ?? resource;
}

export function formatAmount(resource: string, amount: number): string {
  if (resource === CPU) return upToThreeDecimals.format(amount / 1000);
  if (amount === 0 || !/(memory|storage)$|hugepages-/.test(resource)) return formatNumber(amount);
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), BYTE_UNITS.length - 1);
  return `${formatNumber(amount / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

/** The resources that `lists` name: GPUs, each GPU model, CPU, memory, then any others. */
export function resourceNames(lists: Iterable<Resources | null | undefined>): string[] {
  const names = new Set<string>();
  for (const list of lists) for (const name in list) names.add(name);
  // Every pod counts as one of these, which tells nobody anything.
  names.delete("pods");
  return [...names].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
}

function rank(resource: string): number {
  if (resource === GPU) return 0;
  if (isGpuModel(resource)) return 1;
  return resource === CPU ? 2 : resource === MEMORY ? 3 : 4;
}

export function summed(lists: Iterable<Resources | null | undefined>): Resources {
  const total: Resources = {};
  for (const list of lists) {
    for (const [name, amount] of Object.entries(list ?? {})) total[name] = (total[name] ?? 0) + amount;
  }
  return total;
}

/** How much of `whole` is `part`, from 0 to 100. */
export const percent = (part: number, whole: number) => (whole > 0 ? Math.min(100, (100 * part) / whole) : 0);
