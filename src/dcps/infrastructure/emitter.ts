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

/** @internal Gives the handlers to call for one event, so that each can be called on its own and fail on its own. */
export function takeHandlers(emitter: Emitter<unknown>, event: string): ((...args: unknown[]) => unknown)[] {
  const source = emitter as EventEmitter;
  const handlers = source.listeners(event);
  for (const handler of handlers) source.removeListener(event, handler, undefined, true);
  return handlers;
}
