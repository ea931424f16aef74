// The types and the client of the dashboard's API, which src/controlplane/dashboard serves.

/** A row of a table in a command's JSON output. */
export type Row = Record<string, string | number | null>;

export interface Answer {
  summary: string[];
}

export interface Usage {
  gpus: number;
  allocated: number;
  reserved: number;
  out_of_service: number;
  free: number;
  unusable: number;
  too_small: number;
  stranded: number;
  wrong_model: number;
}

export interface Queue {
  queue: string;
  parent: string;
  guarantee: number;
  limit: number | null;
  allocated: number;
  borrowed: number;
  waiting: number;
}

export interface IdlePod {
  pod: string;
  queue: string;
  history: string;
  held: number;
  mean: number;
  peak: number;
  would_do: number;
  hours: number;
}

export interface Workload {
  namespace: string;
  name: string;
  kind: string;
  queue: string;
  state: "running" | "waiting" | "partly running";
  start: string | null;
  position: number | null;
  gpus: number;
  running_pods: number;
  waiting_pods: number;
  why: string | null;
  /** The pod that best explains the workload. */
  pod: string;
  /** Separated by spaces. */
  nodes: string;
  age_seconds: number;
}

export interface Workloads extends Answer {
  count: number;
  jobs: Workload[];
  nodes: { node: string }[];
}

/**
 * One GPU of the map. `model`, `rest` (the state of the unallocated part) and namespaces are
 * indexes into the map's `names`. `tenants` is a flat list of pairs: a namespace, and its share in
 * thousandths.
 */
export type MappedGpu = [model: number, rest: number, reserved: number, ...tenants: number[]];
export type MappedNode = [name: string, gpus: MappedGpu[]];

export interface GpuMap {
  names: string[];
  nodes: MappedNode[];
}

export interface Cluster {
  taken_at: number;
  top: Usage & {
    waiting: number;
    models: (Usage & { model: string })[];
    queues: Queue[];
    amd_queues?: Queue[];
    levels: { level: string; domains: number; largest_domain: number; largest_gang_now: number }[];
    racks: { rack: string; nodes: number; idle_nodes: number; gpus: number; idle: number }[];
    idle_pods: IdlePod[];
    idle_queues: { queue: string; held: number; would_do: number }[];
  };
  map: GpuMap;
  waiting: { count: number };
}

export interface Status {
  taken_at: number;
  live: boolean;
  current: boolean;
  age_seconds: number;
  /** A sentence about why the data is not current. */
  problem: string;
  warnings: string[];
}

export type Sample = [
  at: number,
  allocated: number,
  usable: number,
  unusable: number,
  waiting: number,
];

export interface NodeDetails extends Answer {
  gpus: {
    gpu: number;
    model: string;
    mebibytes: number;
    free_mebibytes: number;
    free_milli: number;
  }[];
  tenants: {
    position: number;
    pod: string | null;
    milli: number;
    is_a_reservation: number;
    shares_a_claim: number;
  }[];
}

export interface Explanation extends Answer {
  constraints?: Row[];
  remedies_title?: string;
  remedies?: { remedy: string }[];
}

/** An HTTP error response from the dashboard's server. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The bearer token is kept only in memory, so that no other page or later visitor can read it. */
let token = "";

export function useToken(given: string): void {
  token = given.trim();
}

export function hasToken(): boolean {
  return token !== "";
}

const timeout = 8000;

/** Fails with an error whose message is a sentence for the visitor. */
export async function get<T>(route: string, query: Record<string, string> = {}): Promise<T> {
  const parameters = Object.entries(query).map(
    ([key, value]) => `${key}=${encodeURIComponent(value)}`,
  );
  try {
    const response = await fetch(`api/${route}?${parameters.join("&")}`, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(timeout),
    });
    if (!response.ok) throw new Refusal(response.status, await response.text());
    return (await response.json()) as T;
  } catch (error) {
    throw error instanceof Refusal ? error : new Error("Kerf does not answer.");
  }
}
