import { BUNDLE_VARIABLES, JAVA_STORE_PASSWORD } from "./trust.js";

/** The programs' own are set as well, so that they win over a proxy in any config file. */
const PROXY_VARIABLES = [
  "HTTP_PROXY",
  "HTTPS_PROXY",
  "http_proxy",
  "https_proxy",
  "npm_config_proxy",
  "npm_config_https_proxy",
  "YARN_HTTP_PROXY",
  "YARN_HTTPS_PROXY",
  "PIP_PROXY",
  "CARGO_HTTP_PROXY",
];

/** What makes each package manager use the gateway, and trust what it should. */
export function clientVariables(
  port: number,
  bundle: string | undefined,
  javaStore: string | undefined,
): Record<string, string> {
  const java = [
    ...["http", "https"].flatMap((scheme) => [
      `${scheme}.proxyHost=127.0.0.1`,
      `${scheme}.proxyPort=${port}`,
    ]),
    // By default Java goes round a proxy for loopback.
    "http.nonProxyHosts=",
    // Maven 3.9 and Maven 4 otherwise look for a proxy only in settings.xml.
    "aether.connector.http.useSystemProperties=true",
    "aether.transport.apache.useSystemProperties=true",
    ...(javaStore
      ? [`javax.net.ssl.trustStore=${javaStore}`, `javax.net.ssl.trustStorePassword=${JAVA_STORE_PASSWORD}`]
      : []),
  ];
  return {
    ...Object.fromEntries(PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${port}`])),
    ...(bundle && Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle]))),
    NO_PROXY: "",
    no_proxy: "",
    NODE_USE_ENV_PROXY: "1",
    JAVA_TOOL_OPTIONS: java.map((property) => `-D${property}`).join(" "),
  };
}
