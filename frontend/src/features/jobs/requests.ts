import { CPU, formatAmount, GPU, MEMORY, type Resources } from "@/lib/resources";

/** What a job asks for, GPUs first: ["8 GPU", "32 CPU", "256 GiB"]. */
export function describeRequests(requested: Resources): string[] {
  return Object.entries({ [GPU]: " GPU", [CPU]: " CPU", [MEMORY]: "" }).flatMap(([resource, unit]) =>
    requested[resource] ? formatAmount(resource, requested[resource]) + unit : [],
  );
}
