package testtool

import "fmt"

// Key is the made-up key that agents send to the model server.
const Key = "sk-made-up-for-tests-0123456789"

// PointAt makes the agent CLIs use the model server at url, on loopback, and
// nothing else. The server is also their proxy, and refuses to be one.
func (e *Env) PointAt(url string) {
	e.t.Helper()
	const loopback = "127.0.0.1,localhost,::1"
	e.Set(
		"HTTP_PROXY="+url, "HTTPS_PROXY="+url, "ALL_PROXY="+url, "NO_PROXY="+loopback,
		"http_proxy="+url, "https_proxy="+url, "all_proxy="+url, "no_proxy="+loopback,

		"ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+Key,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1",
		"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",

		"SCRIPTED_API_KEY="+Key,

		"OPENAI_BASE_URL="+url+"/v1", "COMPAT_BASE_URL="+url+"/v1",
	)
	e.WriteHome(".codex/config.toml", fmt.Sprintf(codexConfig, url))
}

// Tests live in /tmp, so with /tmp writable the sandbox would never refuse a thing.
const codexConfig = `model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
apps = false

[sandbox_workspace_write]
exclude_slash_tmp = true

[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
`
