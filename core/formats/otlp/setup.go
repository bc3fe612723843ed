package otlp

// Setup is what switches telemetry on in one framework. `make test-frameworks` runs these very lines.
//
// Every framework also needs OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_HEADERS, which depend on the installation.
type Setup struct {
	// ID is a name for URLs and folders, such as "pydantic-ai".
	ID   string
	Name string
	// Install is a shell command that adds the telemetry packages. It is empty if there are none.
	Install string
	// Code goes at the start of the program, but for a line whose comment says otherwise.
	// It is empty if the variables are enough.
	Code string
	// Env are further variables, each as NAME=value. No value needs quoting in a shell.
	Env []string
}

const (
	pipInstall  = "pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http"
	serviceName = "OTEL_SERVICE_NAME=my-service"
)

// python puts a framework's own imports and calls around the lines that start OpenTelemetry's SDK.
func python(imports, calls string) string {
	return imports + `from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)` + calls
}

var langChainCode = python(
	"from openinference.instrumentation.langchain import LangChainInstrumentor\n",
	"\nLangChainInstrumentor().instrument()")

// OwnCode marks the spans of an agent that has no framework. The manual has the same lines, after those that start the SDK.
var OwnCode = Setup{Install: pipInstall, Code: "import json\n" + python("", `

# Around each run, and each call of a tool:
tracer = trace.get_tracer("refunder")
agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "refunder", "input.value": task}
with tracer.start_as_current_span("refunder", attributes=agent) as run:
    call = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "lookup", "input.value": json.dumps(arguments)}
    with tracer.start_as_current_span("lookup", attributes=call) as tool:
        tool.set_attribute("output.value", lookup(**arguments))
    run.set_attribute("output.value", answer)`)}

// Setups lists the frameworks whose traces Tenure is tested with.
var Setups = []Setup{
	{
		ID:      "langgraph",
		Name:    "LangGraph",
		Install: pipInstall + " openinference-instrumentation-langchain",
		Code:    langChainCode,
		Env:     []string{serviceName},
	},
	{
		ID:      "langchain",
		Name:    "LangChain",
		Install: pipInstall + " openinference-instrumentation-langchain",
		Code:    langChainCode,
		Env:     []string{serviceName},
	},
	{
		ID:      "openai-agents",
		Name:    "OpenAI Agents",
		Install: pipInstall + " openinference-instrumentation-openai-agents",
		Code: python(
			"from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor\n",
			"\nOpenAIAgentsInstrumentor().instrument()"),
		Env: []string{serviceName},
	},
	{
		ID:      "vercel-ai-7",
		Name:    "Vercel AI SDK 7",
		Install: "npm install @opentelemetry/sdk-node @ai-sdk/otel",
		Code: `import { NodeSDK } from "@opentelemetry/sdk-node";
import { OpenTelemetry } from "@ai-sdk/otel";
import { registerTelemetry } from "ai";

const sdk = new NodeSDK();
sdk.start();
registerTelemetry(new OpenTelemetry());

// Among the options of each call, with your agent's name:
telemetry: { functionId: "refunder" },

// Before a short program ends:
await sdk.shutdown();`,
		Env: []string{serviceName},
	},
	{
		ID:      "vercel-ai-6",
		Name:    "Vercel AI SDK 6",
		Install: "npm install @opentelemetry/sdk-node",
		Code: `import { NodeSDK } from "@opentelemetry/sdk-node";

const sdk = new NodeSDK();
sdk.start();

// Among the options of each call, with your agent's name:
experimental_telemetry: { isEnabled: true, functionId: "refunder" },

// Before a short program ends:
await sdk.shutdown();`,
		Env: []string{serviceName},
	},
	{
		ID:      "mastra",
		Name:    "Mastra",
		Install: "npm install @mastra/observability @mastra/otel-exporter @opentelemetry/exporter-trace-otlp-proto",
		Code: `import { Observability } from "@mastra/observability";
import { OtelExporter } from "@mastra/otel-exporter";

const endpoint = process.env.OTEL_EXPORTER_OTLP_ENDPOINT + "/v1/traces";
const exporter = new OtelExporter({ provider: { custom: { endpoint, protocol: "http/protobuf" } } });
const observability = new Observability({ configs: { tenure: { serviceName: "my-service", exporters: [exporter] } } });

// Where you make your Mastra, add observability:
const mastra = new Mastra({ agents: { refunder }, observability });

// Before a short program ends:
await observability.shutdown();`,
	},
	{
		ID:      "pydantic-ai",
		Name:    "Pydantic AI",
		Install: pipInstall,
		Code:    python("from pydantic_ai import Agent\n", "\nAgent.instrument_all()"),
		Env:     []string{serviceName},
	},
	{
		ID:      "crewai",
		Name:    "CrewAI",
		Install: pipInstall + " openinference-instrumentation-crewai openinference-instrumentation-openai",
		Code: python(
			"from openinference.instrumentation.crewai import CrewAIInstrumentor\n"+
				"from openinference.instrumentation.openai import OpenAIInstrumentor\n",
			"\nCrewAIInstrumentor().instrument()\n"+
				"# Tokens come from the instrumentor of your model's provider:\nOpenAIInstrumentor().instrument()"),
		Env: []string{serviceName},
	},
	{
		ID:      "google-adk",
		Name:    "Google ADK",
		Install: pipInstall,
		Code:    python("", ""),
		Env: []string{
			serviceName,
			"OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental",
			"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
		},
	},
	{
		ID:      "smolagents",
		Name:    "smolagents",
		Install: pipInstall + " openinference-instrumentation-smolagents",
		Code: python(
			"from openinference.instrumentation.smolagents import SmolagentsInstrumentor\n",
			`
SmolagentsInstrumentor().instrument()

# Around each run, since the instrumentor never sends the span of a run that crashes:
with trace.use_span(trace.INVALID_SPAN):
    try:
        agent.run(task)
    finally:
        trace.get_current_span().end()`),
		Env: []string{serviceName},
	},
	{
		ID:      "strands",
		Name:    "Strands",
		Install: pipInstall,
		Code:    "from strands.telemetry import StrandsTelemetry\n\nStrandsTelemetry().setup_otlp_exporter()",
		Env:     []string{serviceName},
	},
	{
		ID:   "claude-code",
		Name: "Claude Code",
		Env: []string{
			serviceName,
			"CLAUDE_CODE_ENABLE_TELEMETRY=1",
			"CLAUDE_CODE_ENHANCED_TELEMETRY_BETA=1",
			"OTEL_TRACES_EXPORTER=otlp",
			"OTEL_LOGS_EXPORTER=otlp",
			"OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
			"OTEL_LOG_USER_PROMPTS=1",
			"OTEL_LOG_ASSISTANT_RESPONSES=1",
			"OTEL_LOG_TOOL_DETAILS=1",
			"OTEL_LOG_TOOL_CONTENT=1",
		},
	},
}
