package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"tenure/core"
	"tenure/core/base"
	"tenure/core/formats/importer"
	"tenure/core/roster"
	"tenure/core/rules/auth"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/training"
	"tenure/core/teaching"
)

var (
	extraction = work{
		"extraction",
		"operations",
		"List the service, time and error code in log excerpt %d, as JSON.",
		`{"service": "billing", "time": "09:14", "code": 503}`,
		"Leave a field null rather than guess.",
		[]string{"Returned prose instead of JSON", "Missed a field"},
	}
	// tuned is the adapter that is made of pixel's work.
	tuned = character{name: "pixel-tuned", model: "tuned-open", tier: 2, cost: 0.06}
)

// simulatedTrainer trains nothing, and says so in its log.
type simulatedTrainer struct{}

func (simulatedTrainer) Check(context.Context) error { return nil }

func (simulatedTrainer) Train(_ context.Context, job training.Job) (string, error) {
	fmt.Fprint(job.Log.Stdout(), "This training is simulated: no model was loaded, and its losses are made up.\n",
		"epoch 1/3 loss 1.9420\nepoch 2/3 loss 1.2180\nepoch 3/3 loss 0.8740\n")
	return "/simulated/adapter", job.WritePairs(io.Discard)
}

// extractLogs has pixel do the work that its adapter learns from.
func (s *simulation) extractLogs() error {
	pixel := named("pixel")
	random := seeded(tuned.name, 0)
	_, err := s.core.Episodes.Report(s.ctx, s.operator, func(yield func(importer.Row, error) bool) {
		for range 24 {
			if !yield(importer.Row{Report: pixel.attempt(extraction, random)}, nil) {
				return
			}
		}
	})
	return err
}

// tunePixel takes an adapter as far as a request for its adoption.
func (s *simulation) tunePixel() error {
	trainings := s.core.Trainings
	started, err := trainings.Start(s.ctx, s.operator, training.TrainingRequest{Domain: extraction.taskType})
	if err != nil {
		return err
	}
	if err := trainings.Run(s.ctx, s.operator, started.ID); err != nil {
		return err
	}
	_, err = trainings.Register(
		s.ctx,
		s.operator,
		started.ID,
		teaching.AdapterRegistration{
			Name:      tuned.name,
			Model:     tuned.model,
			URL:       s.origin + standInsPath + tuned.name,
			BaseAgent: "pixel",
		},
	)
	if err != nil {
		return err
	}
	_, err = trainings.Benchmark(s.ctx, s.operator, started.ID)
	if err != nil {
		return err
	}
	if err := s.answerTasks(); err != nil {
		return err
	}
	_, err = trainings.RequestAdoption(s.ctx, s.operator, started.ID)
	return err
}

// serveAdapter stands in for the adapter's OpenAI-compatible server, unless a visitor has set another.
func serveAdapter(ctx context.Context, services *core.Services, actor auth.Actor, routes *http.ServeMux, origin string) error {
	path := standInsPath + tuned.name
	routes.HandleFunc("POST "+path+"/chat/completions", chatAsAdapter)
	agent, err := services.Agents.Get(ctx, actor, tuned.name)
	if fault.Is(err, fault.NotFound) { // a visitor renamed it
		return nil
	}
	if err != nil {
		return err
	}
	if agent.Endpoint != nil && standInAddress.MatchString(agent.Endpoint.URL) {
		moved := fleet.Endpoint{
			Kind:         agent.Endpoint.Kind,
			URL:          origin + path,
			Model:        agent.Endpoint.Model,
			SystemPrompt: agent.Endpoint.SystemPrompt,
		}
		_, err = services.Agents.Save(ctx, actor, base.ChangeOnly, tuned.name, roster.AgentPatch{Endpoint: &moved})
		if err != nil {
			return err
		}
	}
	return nil
}

func chatAsAdapter(out http.ResponseWriter, r *http.Request) {
	var chat struct{ Messages []struct{ Content string } }
	if err := json.NewDecoder(http.MaxBytesReader(out, r.Body, 4<<20)).Decode(&chat); err != nil || len(chat.Messages) == 0 {
		http.Error(out, "The body is not a chat.", http.StatusBadRequest)
		return
	}
	attempt := worker{tuned}.attempt(director.Request{Prompt: chat.Messages[len(chat.Messages)-1].Content, Attempt: 1})
	fmt.Fprintf(out, `{"choices": [{"message": {"role": "assistant", "content": %s}}]}`, literal(attempt.Response))
}
