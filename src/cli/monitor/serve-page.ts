import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { join } from "node:path";
import { CommandFailure } from "../command-failure.js";
import { printMessage } from "../output.js";
import type { Answer, Query } from "./protocol.js";

export const DEFAULT_PORT = 7380;
const ADDRESS = "127.0.0.1";
/** A query names every topic on screen. */
const MAX_HEADER_BYTES = 1024 * 1024;

/** A request's path only ever selects one of these, and never reaches the file system. */
const FILES = [
  { path: "/", file: "index.html", type: "text/html" },
  { path: "/page.js", file: "page.js", type: "text/javascript" },
  { path: "/page.css", file: "page.css", type: "text/css" },
  { path: "/icon.svg", file: "icon.svg", type: "image/svg+xml" },
];

const HEADERS = {
  Allow: "GET, HEAD",
  "Cache-Control": "no-store",
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
};

interface Reply {
  readonly status?: number;
  readonly type?: string;
  readonly body: string | Buffer;
}

/** Serves the page in `folder`, and the answers to its queries. With no `port`, it prefers the default one. */
export async function servePage(
  port: number | undefined,
  folder: string,
  answer: (query: Query) => Answer,
): Promise<{ readonly url: string; close(): void }> {
  const files = new Map(FILES.map(({ path, file, type }) => [path, { type, body: readFileSync(join(folder, file)) }]));
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES });
  const boundPort = await listen(server, port);
  const url = `http://${ADDRESS}:${boundPort}/`;
  const hosts = [ADDRESS, "localhost"].map((name) => new URL(`http://${name}:${boundPort}`).host);

  const replyTo = (request: IncomingMessage): Reply => {
    if (!isFromOwnPage(request, hosts)) return { status: 403, body: `The monitor answers only its own page: ${url}\n` };
    if (request.method !== "GET" && request.method !== "HEAD")
      return { status: 405, body: "The monitor only reads.\n" };
    const [path = "", parameters] = (request.url ?? "").split("?", 2);
    if (path !== "/state") return files.get(path) ?? { status: 404, body: `There is no such page. Open ${url}\n` };
    const query = Object.fromEntries(new URLSearchParams(parameters));
    return { type: "application/json", body: JSON.stringify(answer(query)) };
  };
  server.on("request", (request, response) => {
    const { status = 200, type = "text/plain", body } = replyTo(request);
    response.writeHead(status, { ...HEADERS, "Content-Type": `${type}; charset=utf-8` }).end(body);
  });
  return { url, close: () => server.close().closeAllConnections() };
}

/**
 * Another Host is a name that a site has pointed at this machine. A request that a site makes in the background has its
 * Origin or, if it is for an image or a script, only Sec-Fetch-Site. A link from a site may open the page itself.
 */
function isFromOwnPage({ url, headers }: IncomingMessage, hosts: readonly string[]): boolean {
  const host = headers.host?.toLowerCase() ?? "";
  if (!hosts.includes(host) || (headers.origin !== undefined && headers.origin !== `http://${host}`)) return false;
  const site = headers["sec-fetch-site"] ?? "none";
  return site === "none" || site === "same-origin" || (url === "/" && headers["sec-fetch-dest"] === "document");
}

/** Gives the port that was bound. */
async function listen(server: Server, port: number | undefined): Promise<number> {
  try {
    await once(server.listen(port ?? DEFAULT_PORT, ADDRESS), "listening");
    return (server.address() as { port: number }).port;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== "EADDRINUSE" && code !== "EACCES") throw error;
    const problem = `port ${port ?? DEFAULT_PORT} ${code === "EACCES" ? "is not allowed for this user" : "is in use"}`;
    if (port !== undefined) throw new CommandFailure(`${problem}. Give another with --port, or 0 for any free one.`);
    printMessage(`${problem}, so the page is on another.`);
    return listen(server, 0);
  }
}
