// A wasi:http app that answers with its GREETING variable.

import { getEnvironment } from "wasi:cli/environment@0.2.12";
import { Fields, OutgoingBody, OutgoingResponse, ResponseOutparam } from "wasi:http/types@0.2.12";

const encoder = new TextEncoder();

export const incomingHandler = {
  handle(request, out) {
    const response = new OutgoingResponse(Fields.fromList([["content-type", encoder.encode("text/plain")]]));
    const body = response.body();
    ResponseOutparam.set(out, { tag: "ok", val: response });
    const greeting = new Map(getEnvironment()).get("GREETING") ?? "Hello";
    const stream = body.write();
    stream.blockingWriteAndFlush(encoder.encode(`${greeting} from JavaScript\n`));
    stream[Symbol.dispose]();
    OutgoingBody.finish(body, undefined);
  },
};
