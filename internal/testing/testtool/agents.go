package testtool

import (
	"fmt"
	"os"
	"path/filepath"
)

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
	e.pointGemini(url)
	e.pointOpenCode(url)
	e.WriteHome(".codex/config.toml", fmt.Sprintf(codexConfig, url))
}

// pointGemini gives the key only with the CLI: the built-in agent would find it too.
func (e *Env) pointGemini(url string) {
	e.t.Helper()
	if _, err := os.Stat(filepath.Join(e.Bin, "gemini")); err != nil {
		return
	}
	e.Set("GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY="+Key)
	e.WriteHome(".gemini/settings.json", geminiSettings)
}

func (e *Env) pointOpenCode(url string) {
	e.t.Helper()
	if _, err := os.Stat(filepath.Join(e.Bin, "opencode")); err != nil {
		return
	}
	e.Set("OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true")
	e.WriteHome(".config/opencode/opencode.json", fmt.Sprintf(openCodeConfig, url, Key))
}

const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}
`

// Commands need approval, so that tests see it given. Any token costs a millionth of a dollar.
// Snapshots are off: on a busy machine OpenCode is known to wait for ever for the git that takes one.
const openCodeConfig = `{
  "$schema": "https://opencode.ai/config.json",
  "autoupdate": false,
  "share": "disabled",
  "snapshot": false,
  "permission": {"bash": "ask"},
  "model": "scripted/usual",
  "enabled_providers": ["scripted"],
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%s/v1", "apiKey": "%s"},
    "models": {
      "usual": {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 1, "output": 1, "cache_read": 1, "cache_write": 1}},
      "other": {"limit": {"context": 200000, "output": 8000}, "cost": {"input": 1, "output": 1, "cache_read": 1, "cache_write": 1}}
    }
  }}
}
`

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
