import { inspect } from "node:util";
import { isNativeError } from "node:util/types";
import type { Context, Span } from "@opentelemetry/api";
import { isThenable, type OutgoingSpan } from "../dcps/extension.js";
import type { SampleHeaders } from "../index.js";
import type { Api } from "./api.js";

/** A span that has started, with the context in which it is active. */
export class OpenSpan implements OutgoingSpan {
  readonly context: Context;
  headers: SampleHeaders | undefined;

  constructor(
    private readonly api: Api,
    private readonly span: Span,
    parent: Context,
  ) {
    this.context = api.trace.setSpan(parent, span);
  }

  run<Result>(task: () => Result): Result {
    return this.api.context.with(this.context, task);
  }

  /** Runs `task` in the span, and ends that when the task returns, throws or settles. */
  runToEnd<Result>(task: () => Result): Result {
    try {
      const result = this.run(task);
      if (isThenable(result)) return this.follow(this.run(() => Promise.resolve(result))) as Result;
      this.end();
      return result;
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  follow<Value>(outcome: Promise<Value>): Promise<Value> {
    return outcome.then(
      (value) => {
        this.end();
        return value;
      },
      (error) => {
        this.fail(error);
        throw error;
      },
    );
  }

  end(): void {
    this.span.end();
  }

  fail(error: unknown): void {
    const isError = error instanceof Error || isNativeError(error);
    const message = isError ? error.message : inspect(error);
    this.span.recordException(isError ? error : message);
    this.span.setAttribute("error.type", isError ? error.name : "_OTHER");
    this.span.setStatus({ code: this.api.SpanStatusCode.ERROR, message });
    this.span.end();
  }
}
