// Disks in memory for simulated services. A real store is opened in real time, which would make a seed unrepeatable.

export class Disks {
  #records = new Map();

  /** What the service that has the directory open writes from now on no longer reaches the disk. */
  crash(directory) {
    this.#records.set(directory, new Map(this.#records.get(directory)));
  }

  open(directory) {
    const records = this.#records.get(directory) ?? new Map();
    this.#records.set(directory, records);
    return {
      format: 3,
      records: () => [...records].sort(([a], [b]) => a - b),
      get: (key) => records.get(key),
      write(changes) {
        for (const [key, record] of changes) {
          if (record) records.set(key, Buffer.from(record));
          else records.delete(key);
        }
      },
      async close() {},
    };
  }
}
