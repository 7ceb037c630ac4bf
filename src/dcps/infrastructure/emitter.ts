import { EventEmitter } from "eventemitter3";

type Handler<Args> = (...args: Extract<Args, unknown[]>) => unknown;

/** The calls of eventemitter3 that entities offer, typed by their events. */
export interface Emitter<Events> {
  /** Adds a handler, which counts as this entity's listener for that status. */
  on<Name extends keyof Events>(event: Name, handler: Handler<Events[Name]>): this;
  addListener<Name extends keyof Events>(event: Name, handler: Handler<Events[Name]>): this;
  once<Name extends keyof Events>(event: Name, handler: Handler<Events[Name]>): this;
  off<Name extends keyof Events>(event: Name, handler?: Handler<Events[Name]>): this;
  removeListener<Name extends keyof Events>(event: Name, handler?: Handler<Events[Name]>): this;
  removeAllListeners(event?: string): this;
  listenerCount(event: string): number;
}

export const Emitter = EventEmitter as unknown as new <Events>() => Emitter<Events>;
