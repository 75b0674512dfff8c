// A wasi:http app that answers with its GREETING variable.

import { getEnvironment } from "wasi:cli/environment@0.2.12";

addEventListener("fetch", (event) => {
  const greeting = new Map(getEnvironment()).get("GREETING") ?? "Hello";
  event.respondWith(new Response(`${greeting} from JavaScript\n`));
});
