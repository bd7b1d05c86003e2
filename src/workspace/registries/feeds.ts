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
  /** Feeds that are folders on this machine, which a command must be able to read. */
  folders: z.array(z.string()),
  /** Settings that could not be read or used, and what to do about each. */
  notices: z.array(z.string()),
  /** The certificate authorities that the settings trust, as PEM. */
  certificates: z.array(z.string()).optional(),
  /** Config files that hold a credential, which a command must not read even in a folder that it can. */
  privateFiles: z.array(z.string()).optional(),
});
export type Feeds = z.infer<typeof feedsSchema>;
