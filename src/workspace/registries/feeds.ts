import { z } from "zod";

/** Where the machine's package managers are set up to get packages, and how they sign in. */
export const feedsSchema = z.strictObject({
  /** As `host:port`. */
  hosts: z.array(z.string()),
  /** For the gateway alone. A URL that starts with `prefix` gets that Authorization header. */
  logins: z.array(z.strictObject({ prefix: z.string(), authorization: z.string() })),
  /** For the gateway alone: the company's proxy for each scheme, and the hosts that go round it. */
  proxy: z.strictObject({
    http: z.string().optional(),
    https: z.string().optional(),
    except: z.array(z.string()),
  }),
  /** The same settings with no credentials, for a command: its variables, and files by their path from its home folder. */
  variables: z.record(z.string(), z.string()),
  files: z.record(z.string(), z.string()),
});
export type Feeds = z.infer<typeof feedsSchema>;
