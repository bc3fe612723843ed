package teaching_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core"
	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
	"tenure/store/storetest"
)

const writesAdapter = `touch "$4/adapter_config.json" "$4/adapter_model.safetensors"`

// script writes an executable. No fork happens meanwhile, since its child would hold the file open and make it "busy".
func script(t *testing.T, commands string) string {
	path := filepath.Join(t.TempDir(), "script")
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+commands), 0o700))
	return path
}

// school is an app with a trainer, and five episodes of "code" to train on.
func school(t *testing.T, trainer outbound.Trainer) (a *apptest.App, adapters string) {
	trainer.Dir = t.TempDir()
	a = apptest.NewOn(t, storetest.New(t), core.Options{Trainer: trainer})
	for i := range 5 {
		a.Admin.Report([]object{lesson(fmt.Sprint("Fix bug ", i), 70, object{"response": fmt.Sprint("Patch ", i)})})
	}
	return a, trainer.Dir
}

func train(a *apptest.App, more ...object) string {
	return "/trainings/" + a.Admin.OK("POST /trainings", apptest.Merged(append(more, object{"domain": "code"})...)).Get("id").Raw
}

func TestPairsAreExportedWholeAsJSONL(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const odd = "Say \"<b>\"\nin 日本語"
	a.Admin.Report([]object{
		lesson(odd, 70, object{"response": odd}), lesson("Weak", 69, object{"response": "x"}), lesson("No response", 90),
		lesson("Empty response", 90, object{"response": ""}), lesson("", 90, object{"response": "No prompt"}),
	}, apptest.Flawless("teacher", 150, lesson("Again", 100, object{"response": "x"})))
	export := a.Admin.Call("GET /trainings/pairs?domain=code", nil)
	assert.Equal(
		t,
		`{"prompt":"Say \"<b>\"\nin 日本語","response":"Say \"<b>\"\nin 日本語"}`+"\n"+strings.Repeat(
			`{"prompt":"Again","response":"x"}`+"\n", 150,
		),
		export.Body,
	)
	assert.Equal(t, "application/x-ndjson", export.Header.Get("Content-Type"))
	assert.Equal(t, export.Body, a.Admin.Page("/trainings/pairs?domain=code").Body)
	assert.Empty(t, a.Admin.Page("/trainings/pairs?domain=prose").Body)
}

func TestATrainerIsGivenThePairsAndLeavesAnAdapter(t *testing.T) {
	t.Parallel()
	a, adapters := school(
		t,
		outbound.Trainer{
			Program: script(
				t, `echo "$# $1 $3 $5 $6"; tail -n 1 "$2"; echo epoch 1/2 loss 2.5; echo epoch 2/2 loss 1.25; `+writesAdapter,
			),
		},
	)
	a.Work()
	require.Equal(
		t,
		"/w/default/trainings/1",
		a.Admin.Submit("/trainings", url.Values{"domain": {"code"}, "trainer": {"/bin/false"}}).Header.Get("Location"),
	)
	trained := a.AwaitEnd("/trainings/1")
	assert.JSONEq(t, `["completed", 5, [2.5, 1.25]]`, trained.Get("[status,pairs,losses]").Raw)
	assert.Contains(
		t,
		trained.Get("log").String(),
		"6 --data --output --base-model Qwen/Qwen2.5-Coder-7B-Instruct\n"+`{"prompt":"Fix bug 4","response":"Patch 4"}`,
	)
	left, _ := filepath.Glob(adapters + "/*")
	assert.Equal(t, []string{trained.Get("folder").String()}, left, "the pairs are not kept")
	page := a.Admin.Page("/trainings/1").Text()
	assert.Contains(t, page, "vllm serve Qwen/Qwen2.5-Coder-7B-Instruct --enable-lora --lora-modules code-lora-1='"+left[0]+"'")
	assert.Contains(t, page, "ollama create code-lora-1")
	assert.Contains(t, a.Admin.Page("/trainings").Text(), "2.500 → 1.250")
}

func TestAFailedTrainerShowsItsStderr(t *testing.T) {
	t.Parallel()
	a, adapters := school(t, outbound.Trainer{Program: script(t, `
		if [ "$6" = halfway ]; then touch "$4/adapter_config.json"; exit; fi
		echo Loading; echo '<b>CUDA</b> out of memory' >&2; `+writesAdapter+`; exit 3`)})
	a.Work()
	assert.JSONEq(
		t,
		`["failed", "the trainer failed: exit status 3", "<b>CUDA</b> out of memory", ""]`,
		a.AwaitEnd(train(a)).Get("[status,reason,stderr,folder]").Raw,
	)
	assert.Equal(t, "<b>CUDA</b> out of memory", a.Admin.Page("/trainings/1").HTML().Find("#stderr").Text())
	assert.Equal(t, 409, a.Admin.Call("POST /trainings/1/agent", object{"url": "http://127.0.0.1:0/v1"}).Status)
	assert.Equal(
		t,
		"the trainer ended without writing adapter_model.safetensors",
		a.AwaitEnd(train(a, object{"base_model": "halfway"})).Get("reason").String(),
	)
	left, _ := filepath.Glob(adapters + "/*")
	assert.Empty(t, left)
}

func TestATrainingHasALiveLogAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	a, adapters := school(t, outbound.Trainer{Program: script(t, `printf 'step 1\rstep 2'; sleep 120`)})
	queued := train(a)
	assert.Equal(t, 409, a.Admin.Call("POST /trainings", object{"domain": "code"}).Status)
	a.Admin.OK("POST "+queued+"/cancel", nil)
	a.Work()
	running := train(a)
	a.Eventually(func() bool { return a.Admin.Get(running).Get("log").String() == "step 2" })
	assert.Equal(t, gjson.Null, a.Admin.Get(queued).Get("started_at").Type)
	page := a.Admin.Page(running)
	assert.Equal(t, "step 2", page.HTML().Find("#log").Text())
	assert.NotEmpty(t, page.Header.Get("Refresh"))

	require.Equal(t, 303, a.Admin.Submit(running+"/cancel", nil).Status)
	a.Eventually(func() bool {
		left, _ := filepath.Glob(adapters + "/*")
		return len(left) == 0 // which follows the end of the process
	})
	assert.JSONEq(t, `["cancelled", "Admin cancelled it", "step 2"]`, a.Admin.Get(running).Get("[status,reason,log]").Raw)
	assert.Equal(t, 409, a.Admin.Call("POST "+running+"/cancel", nil).Status)
}

func TestATrainingWhoseServerDiedHasFailed(t *testing.T) {
	t.Parallel()
	a, _ := school(t, outbound.Trainer{Program: script(t, "")})
	lost := train(a)
	_, err := a.DB.Pool().Exec(`
		INSERT INTO leases (worker, job_id, expires_at) VALUES ('dead', 1, now());
		UPDATE trainings SET status = 'running', started_at = now(), worker = 'dead'`)
	require.NoError(t, err)
	assert.Contains(t, a.Admin.Page(lost).Text(), "The server that ran it stopped answering.")
	train(a)
}

func TestATrainingWhoseEpisodesHaveGoneDoesNotRun(t *testing.T) {
	t.Parallel()
	a, _ := school(t, outbound.Trainer{Program: script(t, writesAdapter)})
	queued := train(a)
	a.Admin.OK(
		"POST /agents/teacher/episodes/"+a.Admin.Get("/episodes").Get("items.0.id").String()+"/amendments",
		object{"outcome": "failure", "reason": "Wrong."},
	)
	a.Work()

	assert.JSONEq(
		t,
		`["failed", "by the time it began, code had only 4 episodes to train on"]`,
		a.AwaitEnd(queued).Get("[status,reason]").Raw,
	)
}

func TestUnderFiveEpisodesAreSkippedAndABaseModelIsNoFlag(t *testing.T) {
	t.Parallel()
	a, _ := school(t, outbound.Trainer{Program: script(t, "")})
	a.Admin.Report(
		apptest.Flawless("teacher", 4, object{"task_type": "prose", "task_description": "Write.", "response": "Words."}),
	)
	assert.JSONEq(t, `["skipped", 4]`, a.Admin.OK("POST /trainings", object{"domain": "prose"}).Get("[status,pairs]").Raw)
	assert.Contains(
		t,
		a.Admin.Page("/trainings/1").Text(),
		"Training takes 5 episodes with a prompt, a response and a task score of 70 or more, and prose has 4.",
	)
	for _, name := range []string{"--help", " -h", "a --output /tmp", "a;b", "$(id)", "a\nb", "../up", strings.Repeat("a", 201)} {
		assert.Equal(t, 422, a.Admin.Call("POST /trainings", object{"domain": "code", "base_model": name}).Status, name)
	}
	assert.Equal(t, 422, a.Admin.Call("POST /trainings", object{"domain": "code", "command": "id"}).Status)
}

func TestWithoutPythonThePageSaysWhatToInstall(t *testing.T) {
	t.Parallel()
	for cause, trainer := range map[string]outbound.Trainer{
		"the server has no no-such-python. Install Python":             {Python: "no-such-python"},
		"lacks torch, peft. Install Python 3.10 or newer with PyTorch": {Python: script(t, "echo torch, peft")},
		"is not a program that it can run. Mend its --trainer setting": {Program: "no-such-trainer"},
	} {
		a, _ := school(t, trainer)
		page := a.Admin.Page("/trainings").Text()
		assert.Contains(t, page, cause)
		assert.NotContains(t, page, "Start training")
		assert.Contains(t, a.Admin.Call("POST /trainings", object{"domain": "code"}).Body, cause)
		assert.NotContains(t, a.Person(auth.Manager).Page("/trainings").Text(), "cannot train")
	}
}

func TestThePageDoesNotStartPythonForEachVisit(t *testing.T) {
	t.Parallel()
	starts := filepath.Join(t.TempDir(), "starts")
	a, _ := school(t, outbound.Trainer{Python: script(t, "echo started >> "+starts+"; echo torch")})
	for range 3 {
		assert.Contains(t, a.Admin.Page("/trainings").Text(), "lacks torch")
	}
	noted, err := os.ReadFile(starts)
	require.NoError(t, err)
	assert.Equal(t, "started\n", string(noted))
}

func TestATransformersThatIsTooOldIsNamed(t *testing.T) {
	t.Parallel()
	for version, tooOld := range map[string]bool{"4.9.2": true, "4.55.4": true, "4.56.0": false, "5.0.0rc1": false} {
		libraries := t.TempDir()
		require.NoError(t, os.CopyFS(libraries, fstest.MapFS{
			"torch.py": {}, "peft.py": {}, "transformers.py": {},
			"transformers-" + version + ".dist-info/METADATA": {Data: []byte("Name: transformers\nVersion: " + version)},
		}))

		err := outbound.Trainer{Python: script(t, "PYTHONPATH="+libraries+` exec python3 "$@"`)}.Check(t.Context())

		if tooOld {
			assert.ErrorContains(t, err, "lacks Transformers 4.56 or newer (it has "+version+")")
		} else {
			assert.NoError(t, err, version)
		}
	}
}
