import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import type { JSONOutputFormat } from "@anthropic-ai/sdk/resources/messages";

/**
 * As much of a JSON Schema as the API takes, if an answer can still fit the whole. The API allows only keys that are
 * named, which would leave a map empty, and it has no way to say "any value", for which the SDK throws.
 */
export function outputFormatFor(whole: { type: "object" }): JSONOutputFormat | undefined {
  try {
    const { type, schema } = jsonSchemaOutputFormat(whole);
    return JSON.stringify(schema).includes('"properties":{}') ? undefined : { type, schema };
  } catch {
    return undefined;
  }
}
