using System.Diagnostics;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;

public record Binding(
    string Type, string Direction, string? Route, string[]? Methods, string? AuthLevel,
    string? Schedule, bool RunOnStartup, string? QueueName, string? Connection)
{
    public bool IsTrigger => Type.EndsWith("Trigger");
}

public record NodeFunction(string Name, OrderedDictionary<string, Binding> Bindings)
{
    public Binding Trigger => Bindings.Values.Single(binding => binding.IsTrigger);

    /// <summary>Every binding but the HTTP response, which goes back through the proxy.</summary>
    public KeyValuePair<string, Binding>[] Parameters => [.. Bindings.Where(pair => pair.Value.Type != "http")];
}

/// <summary>The process that runs worker.mjs, and the functions that the app registered with it.</summary>
public record NodeWorker(Uri Uri, Uri? HttpUri, NodeFunction[] Functions)
{
    const string Ready = "READY ";
    static readonly JsonSerializerSettings Verbatim = new() { DateParseHandling = DateParseHandling.None };
    static Process? process;

    public HttpClient Client { get; } = new(new SocketsHttpHandler { UseProxy = false, AllowAutoRedirect = false, UseCookies = false })
    {
        Timeout = Timeout.InfiniteTimeSpan,
    };

    public static Task<NodeWorker> StartAsync(string script)
    {
        var started = new TaskCompletionSource<NodeWorker>(TaskCreationOptions.RunContinuationsAsynchronously);
        var node = process = new Process
        {
            StartInfo = new("node", [script]) { RedirectStandardInput = true, RedirectStandardOutput = true },
            EnableRaisingEvents = true,
        };
        node.OutputDataReceived += (_, line) =>
        {
            if (line.Data?.StartsWith(Ready) != true) Console.WriteLine(line.Data);
            else started.SetResult(JsonConvert.DeserializeObject<NodeWorker>(line.Data[Ready.Length..])!);
        };
        node.Exited += (_, _) =>
        {
            Console.Error.WriteLine($"The Node worker exited with code {node.ExitCode}.");
            Environment.Exit(1);
        };
        node.Start();
        node.BeginOutputReadLine();
        return started.Task;
    }

    public async Task<object?> InvokeAsync(NodeFunction function, string invocationId, object[] arguments, object triggerMetadata)
    {
        var inputData = function.Parameters.Zip(arguments, (parameter, argument) => new
        {
            name = parameter.Key,
            data = argument switch
            {
                HttpContext => new { },
                string or null => new { @string = argument },
                _ => (object)new { json = JsonConvert.SerializeObject(argument) },
            },
        });
        var request = JsonConvert.SerializeObject(new { name = function.Name, invocationId, inputData, triggerMetadata });
        using var response = await Client.PostAsync(Uri, new StringContent(request));
        var reply = JsonConvert.DeserializeObject<JObject>(await response.Content.ReadAsStringAsync(), Verbatim)!;

        // The extension finds a failed orchestrator's state in a message of this shape.
        if (reply["exception"] is { } error)
            throw new Exception($"Result: Failure\nException: {error["message"]}\nStack: {error["stackTrace"]}");
        if (reply["returnValue"] is not JObject typed) return null;
        return typed["json"] is { } json
            ? JsonConvert.DeserializeObject((string)json!, Verbatim)
            : ((JValue)typed.Properties().Single().Value).Value;
    }
}
