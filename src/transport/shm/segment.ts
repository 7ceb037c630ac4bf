// Shared memory as Linux's anonymous files give it. Such a file has no name in any folder, so nothing is left after a
// crash. Its size is sealed, so no peer can make our accesses fault. A peer opens it through /proc, which the kernel
// allows only to the same user.
import { closeSync, constants, fchmodSync, fstatSync, ftruncateSync, openSync, readlinkSync } from "node:fs";
import { addonRequire } from "../../base/addon-require.js";
import { lazyLoad } from "../../base/lazy-load.js";

// These are the same on x64 and Arm.
const MFD_CLOEXEC_AND_SEALING = 0x1 | 0x2;
const F_ADD_SEALS = 1033;
const F_GET_SEALS = 1034;
const SEAL_SEALS_AND_SIZE = 0x1 | 0x2 | 0x4;
const PROT_READ_AND_WRITE = 0x1 | 0x2;
const MAP_SHARED = 0x1;
const MAP_PRIVATE_FIXED_ANONYMOUS = 0x2 | 0x10 | 0x20;
const MAP_NORESERVE = 0x4000;
const MADV_DONTFORK = 10;
const MADV_REMOVE = 9;

/** Throws where there is no such library or call. */
const loadSystemCalls = lazyLoad("koffi", () => {
  const koffi: typeof import("koffi") = addonRequire()("koffi");
  const libc = koffi.load(null);
  const checked = (prototype: string) => {
    const call = libc.func(prototype);
    return (...args: unknown[]): bigint => {
      const result = BigInt(call(...args));
      if (result === -1n) throw new Error(`${prototype} has failed with errno ${koffi.errno()}`);
      return result;
    };
  };
  return {
    view: koffi.view,
    memfdCreate: checked("int memfd_create(const char *, uint)"),
    fcntl: checked("int fcntl(int, int, ...)"),
    mmap: checked("intptr_t mmap(intptr_t, size_t, int, int, int, long)"),
    munmap: checked("int munmap(intptr_t, size_t)"),
    madvise: checked("int madvise(intptr_t, size_t, int)"),
  };
});

/** Touching a view of unmapped memory would end the process, so a mapping lasts for as long as any view of it. */
const segmentOfView = new WeakMap<ArrayBuffer, Segment>();
const unmapWhenCollected = new FinalizationRegistry<{ address: bigint; size: number }>(({ address, size }) =>
  loadSystemCalls().munmap(address, size),
);

/** A mapping of shared memory. Pages take memory only once they are written. */
export class Segment {
  readonly #address: bigint;

  /** `fd` lets peers open it. Its owner closes that when no more will. */
  static create(name: string, size: number): { segment: Segment; fd: number } {
    const system = loadSystemCalls();
    const fd = Number(system.memfdCreate(name, MFD_CLOEXEC_AND_SEALING));
    try {
      fchmodSync(fd, 0o600);
      ftruncateSync(fd, size);
      system.fcntl(fd, F_ADD_SEALS, "int", SEAL_SEALS_AND_SIZE);
      return { segment: new Segment(fd, size), fd };
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  /** Maps what another process has created. Throws unless it has this name and size, and is sealed and our user's. */
  static open(pid: number, peerFd: number, name: string, size: number): Segment {
    const checkName = (path: string) => {
      if (readlinkSync(path) !== `/memfd:${name} (deleted)`) throw new Error(`${path} is not ${name}`);
    };
    const path = `/proc/${pid}/fd/${peerFd}`;
    // Opening some other file could have effects, and the descriptor may change in between.
    checkName(path);
    const fd = openSync(path, constants.O_RDWR | constants.O_NONBLOCK | constants.O_NOCTTY);
    try {
      checkName(`/proc/self/fd/${fd}`);
      const isSealed = (Number(loadSystemCalls().fcntl(fd, F_GET_SEALS)) & SEAL_SEALS_AND_SIZE) === SEAL_SEALS_AND_SIZE;
      const stats = fstatSync(fd);
      if (!isSealed || stats.size !== size || stats.uid !== process.geteuid?.())
        throw new Error(`${name} is not safe to map`);
      return new Segment(fd, size);
    } finally {
      closeSync(fd);
    }
  }

  private constructor(
    fd: number,
    readonly size: number,
  ) {
    const system = loadSystemCalls();
    this.#address = system.mmap(0, size, PROT_READ_AND_WRITE, MAP_SHARED, fd, 0);
    unmapWhenCollected.register(this, { address: this.#address, size });
    system.madvise(this.#address, size, MADV_DONTFORK);
  }

  view(offset: number, length: number): ArrayBuffer {
    const view = loadSystemCalls().view(this.#address + BigInt(offset), length);
    segmentOfView.set(view, this);
    return view;
  }

  /** Gives whole pages back to the system. They then read as zeros in every process. */
  erase(offset: number, length: number): void {
    loadSystemCalls().madvise(this.#address + BigInt(offset), length, MADV_REMOVE);
  }

  /** Lets go of the shared memory now, rather than at some collection. Views then read zeros. */
  detach(): void {
    loadSystemCalls().mmap(
      this.#address,
      this.size,
      PROT_READ_AND_WRITE,
      MAP_PRIVATE_FIXED_ANONYMOUS | MAP_NORESERVE,
      -1,
      0,
    );
  }
}
