// Every environment variable that Sixphase or its deployment reads or sets. A test holds this list to the source.

export interface Group {
  title: string;
  about?: string;
  /** A name that ends in `*` stands for all that start with it. */
  variables: Record<string, string | { default: string; meaning: string }>;
}

export const GROUPS: Group[] = [
  {
    title: "The CLI and the service",
    variables: {
      SIXPHASE_HOME:
        "The data folder. The default is `~/.local/state/sixphase`, or `~/Library/Application Support/sixphase` on macOS. On the Functions host it only holds one instance's checkouts.",
      SIXPHASE_CONFIG: "The operator's [config folder](configuration.md).",
      SIXPHASE_URL: "Makes the CLI a client of the service at this address.",
      SIXPHASE_KEY:
        "The key that `sixphase serve` demands, and that the CLI sends. If it is not set, `serve` keeps one in the file `key` in the data folder.",
      SIXPHASE_REPOS:
        "The folders and URL prefixes that a service may work on, separated by commas. For `serve` the default is its working folder, and `azd up` asks for it. A local `run` is not restricted.",
      SIXPHASE_SANDBOX:
        "With `none`, commands run unconfined. A sandbox group or a session pool outranks it.",
    },
  },
  {
    title: "Models",
    variables: {
      ANTHROPIC_API_KEY: "The key for Anthropic's API.",
      ANTHROPIC_BASE_URL: "The address of a gateway, in place of Anthropic's API.",
      ANTHROPIC_FOUNDRY_RESOURCE:
        "The name of a Microsoft Foundry resource, for `provider: foundry` in `models.yaml`.",
      ANTHROPIC_FOUNDRY_BASE_URL: "The resource's `/anthropic/` URL, in place of its name.",
      ANTHROPIC_FOUNDRY_API_KEY:
        "The resource's key. Without it, Sixphase signs in with the app's managed identity.",
    },
  },
  {
    title: "Tokens and secrets",
    about:
      "No command that an agent runs is given these, and their values are redacted. An entry under `remotes` in `service.yaml` can also name a variable of your own.",
    variables: {
      SIXPHASE_GITHUB_TOKEN:
        "The usual name for a GitHub token. `--push` and `--pull-request` use it where `remotes` has no entry.",
      SIXPHASE_DEVOPS_TOKEN:
        "The usual name for an Azure DevOps token. `--push` and `--pull-request` use it where `remotes` has no entry.",
      SIXPHASE_GITHUB_APP_KEY:
        "The usual name for a GitHub App's private key, as PEM. For azd, write each line break as `\\n`.",
      SIXPHASE_FORGE_SECRET: "The secret that the forges' webhooks must come with.",
      SIXPHASE_WEBHOOK_SECRET:
        "Signs what is sent to `webhook_url`, in the Standard Webhooks format. No run starts without it while that key is set.",
      SIXPHASE_FLAGSMITH_KEY: "The key of the environment in Flagsmith.",
      "SIXPHASE_MCP_*":
        "The secrets of MCP servers, as `mcp.yaml` names them. A run stores only the name. A value is redacted if it has eight characters or more.",
    },
  },
  {
    title: "Telemetry",
    about: "Each destination that is set gets the same spans. With none, nothing is sent.",
    variables: {
      SIXPHASE_TELEMETRY_TEXT: {
        default: "on",
        meaning: "With `off`, all that a person, a model or a tool wrote is left out, and the figures stay.",
      },
      APPLICATIONINSIGHTS_CONNECTION_STRING:
        "Sends spans, metrics, events and exceptions to Application Insights.",
      APPLICATIONINSIGHTS_AUTHENTICATION_STRING:
        "With `Authorization=AAD` in it, Sixphase signs in to Application Insights with the managed identity.",
      OTEL_EXPORTER_OTLP_ENDPOINT:
        "Sends spans to this OTLP collector. The other standard variables of an OTLP exporter hold too.",
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "The whole address for spans, in place of the one above.",
      OTEL_EXPORTER_OTLP_PROTOCOL: {
        default: "http/protobuf",
        meaning: "It can also be `http/json` or `grpc`.",
      },
      OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "The protocol for spans, in place of the one above.",
      OTEL_EXPORTER_OTLP_HEADERS: "The headers to send to the collector, such as its key.",
      LANGFUSE_PUBLIC_KEY: "Sends spans to Langfuse, together with the secret key.",
      LANGFUSE_SECRET_KEY: "The secret key for Langfuse.",
      LANGFUSE_BASE_URL: {
        default: "https://cloud.langfuse.com",
        meaning: "The address of Langfuse, unless it is the EU cloud.",
      },
      LANGFUSE_HOST: "Another name for the one above.",
    },
  },
  {
    title: "The Functions host",
    about:
      "`azd up` supplies those that it needs. Set them yourself for `func start`, or if you deploy in another way.",
    variables: {
      AzureWebJobsStorage: "The connection string of the storage account that holds the runs and the queues.",
      AzureWebJobsStorage__accountName:
        "The account's name, to sign in with a managed identity in place of a connection string.",
      AzureWebJobsStorage__blobServiceUri: "The address of its blobs, in place of its name.",
      AzureWebJobsStorage__queueServiceUri: "The address of its queues, in place of its name.",
      AzureWebJobsStorage__clientId: "The client id of the managed identity, if it is user-assigned.",
      SIXPHASE_SERVICE_KEY:
        "The service's own key, of 32 or more characters of hex or base64. With it, named keys and sign-in work, and the host's keys stop working on the API. `sixphase serve` ignores it.",
      SIXPHASE_ENTRA_TENANT_ID:
        "The tenant whose people can sign in with Entra ID. It needs `SIXPHASE_SERVICE_KEY`. With azd, the default is the subscription's tenant.",
      SIXPHASE_ENTRA_ORIGIN: "The https address at which people open the page, which sign-in needs.",
      SIXPHASE_VAULT_SETTINGS:
        "The names of the settings whose values are in the vault, separated by commas. azd keeps this list, so that a secret is needed only once.",
      WEBSITE_HOSTNAME:
        "The service's own host name, which the check of a deployment makes sure that a command cannot reach.",
    },
  },
  {
    title: "Sandboxes on Azure",
    about: "`azd up` supplies those that have no default. Set either the group or the pool.",
    variables: {
      SIXPHASE_MAX_SESSIONS: {
        default: "20",
        meaning:
          "How many sessions can run at once, while other runs wait. In a group a suspended one does not count, and replicas that start one at the same moment can each pass the limit by one.",
      },
      SIXPHASE_SESSION_CORES: {
        default: "2",
        meaning:
          "The cores of a group's sandbox, with 2 GiB of memory and 20 GiB of disk for each. A pool's session always has 2 cores and 4 GiB.",
      },
      SIXPHASE_SESSION_EGRESS: {
        default: "true",
        meaning:
          "Whether anything in a session can reach the network. Without that, dependencies must be in the image.",
      },
      SIXPHASE_SESSION_CONFINE: {
        default: "true",
        meaning:
          "Whether each command is confined inside its session. If not, commands can read protected files and tamper with their results, and all of them have the network or none does.",
      },
      SIXPHASE_SANDBOX_GROUP:
        "Runs commands in this sandbox group. It has the form `https://management.REGION.azuredevcompute.io/subscriptions/ID/resourceGroups/NAME/sandboxGroups/NAME`.",
      SIXPHASE_SESSION_POOL: "Runs commands in the session pool that has this management endpoint.",
      SIXPHASE_SANDBOX_IMAGE: "The name of the sandbox's image in the registry.",
      SIXPHASE_SANDBOX_PULLER: "The resource id of the group's identity, which can only pull images.",
      SIXPHASE_SANDBOX_PULLER_CLIENT_ID: "The client id of that identity.",
      SIXPHASE_PRINCIPAL_ID:
        "The object id of the service's identity, which is the only caller that a sandbox lets in.",
      SIXPHASE_APP_NAME:
        "A name that no other service in the group has, with which its sandboxes are labelled.",
      SIXPHASE_DEPLOYED_AT:
        "For ten minutes after this time a refusal is waited out, since a role may be too new. It is optional.",
    },
  },
  {
    title: "The deployment",
    about: "Only azd reads these.",
    variables: {
      SIXPHASE_REPLICAS: { default: "1", meaning: "How many replicas the app has, up to 16." },
      SIXPHASE_APP_CORES:
        "The cores of each replica, with 2 GiB for each core. It is 0.5, 0.75, 1, 1.5 or 2. The default is 0.75, or 1 with a pool.",
      SIXPHASE_DURABLE_BACKEND: {
        default: "storage",
        meaning:
          "With `scheduler`, the engine keeps its state in the Durable Task Scheduler. Change it only when no run or batch is unfinished.",
      },
      SIXPHASE_SANDBOX_KIND: {
        default: "group",
        meaning:
          "With `pool`, commands run in a session pool. A deployment that has a pool keeps it until you set this.",
      },
      SIXPHASE_SANDBOX_LOCATION:
        "The sandbox group's region, such as `northeurope`, where the app's has no sandbox groups.",
      SIXPHASE_READY_SESSIONS: {
        default: "1",
        meaning: "How many sessions a pool keeps started. 0 counts as 1.",
      },
      SIXPHASE_ENTRA_CLIENT_ID:
        "The app registration through which people sign in with Entra ID. It needs `SIXPHASE_SERVICE_KEY` and the client secret. An empty value turns sign-in off.",
      SIXPHASE_ENTRA_CLIENT_SECRET:
        "That registration's secret, which only the platform's authentication is given.",
      SIXPHASE_FOUNDRY_GROUP:
        "The resource group of the Foundry resource, in the same subscription. The app's identity then gets access to it, and needs no key.",
      SIXPHASE_ALERT_EMAIL: "Who hears of alerts. Without it, they show only in the portal.",
      SIXPHASE_DAILY_SPEND_ALERT_USD: {
        default: "100",
        meaning: "The spending on models in 24 hours that raises an alert.",
      },
      SIXPHASE_SKIP_CHECK: "With `true`, `azd up` leaves out the check of the deployment at its end.",
    },
  },
  {
    title: "Set by Sixphase",
    variables: {
      SIXPHASE_FEATURE_ID: "The `e2e` command finds in it the id of the feature to test.",
      SIXPHASE_CHECKOUT: "A hook finds in it the path of the run's checkout.",
      SIXPHASE_VAULT_NAME:
        "`azd env get-value` gives the name of the deployment's vault under this name, and the service's address under `SIXPHASE_URL`.",
    },
  },
];

/** One part of Sixphase sets these for another, so they are on no page. */
export const INTERNAL = [
  "SIXPHASE_COMMAND",
  "SIXPHASE_CONNECTION",
  "SIXPHASE_INPUT_*",
  "SIXPHASE_NAME_SUFFIX",
  "SIXPHASE_NODE_OPTIONS",
  "SIXPHASE_SCHEDULER_ENDPOINT",
  "SIXPHASE_SHIM",
  "SIXPHASE_TEST_RUNNER",
  "SIXPHASE_WORKSPACE",
];
