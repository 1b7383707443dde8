// Comparing a dropped file with a listed one. Name and size do not suffice: editing a WAV file keeps both.
import { readFileRange, retryRequest } from "./api.js";
import { createLimiter } from "./concurrency.js";

const CHUNK_BYTES = 4 * 2 ** 20;
const limitComparisons = createLimiter(2);

async function readChunk(source, start, end) {
  if (source instanceof Blob) return new Uint8Array(await source.slice(start, end).arrayBuffer());
  return new Uint8Array(await retryRequest(() => readFileRange(source, start, end)));
}

/** `source` is a File of the same size, or a stored file's URL. One that cannot be read differs. */
const hasSameContent = (file, source) => limitComparisons(async () => {
  for (let start = 0; start < file.size; start += CHUNK_BYTES) {
    const end = Math.min(start + CHUNK_BYTES, file.size);
    const [dropped, listed] = await Promise.all([file, source].map((item) => readChunk(item, start, end)));
    if (!dropped.every((byte, index) => byte === listed[index])) return false;
  }
  return true;
}).catch(() => false);

/** Entries with a `name`, a `size` and a `source`, grouped by size and name. */
export class DuplicateIndex {
  #entriesByKey = new Map();
  #comparisonCount = 0;

  get isComparing() {
    return this.#comparisonCount > 0;
  }

  add(entry) {
    this.#getNamesakes(entry).push(entry);
  }

  /** Call `action(file, namesakes)` unless an entry has the content of `file`. Resolves to whether it was called. */
  async runUnlessDuplicate(file, action) {
    const namesakes = this.#getNamesakes(file);
    // Each comparison ends before the next entry is read, so entries added meanwhile are included.
    for (const namesake of namesakes) {
      if (!namesake.source) continue;
      this.#comparisonCount += 1;
      const isDuplicate = await hasSameContent(file, namesake.source);
      this.#comparisonCount -= 1;
      if (isDuplicate && namesake.source) return false;
    }
    action(file, namesakes);
    return true;
  }

  #getNamesakes({ name, size }) {
    const key = `${size}/${name}`;
    if (!this.#entriesByKey.has(key)) this.#entriesByKey.set(key, []);
    return this.#entriesByKey.get(key);
  }
}
