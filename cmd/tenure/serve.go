package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"tenure/core"
	"tenure/core/access"
	"tenure/core/demo"
	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/handlers"
)

// drainTimeout is how long requests and jobs get to finish once the server is told to stop.
const drainTimeout = 15 * time.Second

type serveOptions struct {
	addr         string
	web          webOptions
	only         string
	dataDir      string
	demo         bool
	newSecretKey bool

	embeddingsURL, embeddingsModel string
	denyNetworks, secretVariables  []string
	caFile                         string
	trainer                        outbound.Trainer
}

func serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Migrate the database and serve the dashboard and the API",
		Long: "Migrate the database and serve the dashboard and the API.\n\n" +
			"Without DATABASE_URL, a private Postgres runs in the data folder.\n" +
			"Each flag has a variable: --data-dir has TENURE_DATA_DIR.\n" +
			"Stored secrets are encrypted with " + secretKeyVariable + ", or else with a key that the first server makes.",
		Args:    cobra.NoArgs,
		PreRunE: flagsFromEnvironment,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command.Context(), &options, command.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.addr, "addr", "127.0.0.1:8080", "the address to listen on")
	flags.StringVar(&options.only, "only", "", "web or worker, where several servers share the work (default: both)")
	options.web.addFlags(flags)
	flags.StringVar(&options.dataDir, "data-dir", "", "the data folder (default: this user's own)")
	flags.BoolVar(&options.demo, "demo", false, "add a workspace of simulated agents")
	flags.StringVar(&options.embeddingsURL, "embeddings-url", "",
		"an OpenAI-compatible address, for recall by meaning; its key goes in "+embeddingsKey)
	flags.StringVar(&options.embeddingsModel, "embeddings-model", "", "the embeddings model at that address")
	flags.StringVar(
		&options.caFile,
		"ca-file",
		"",
		"a PEM file of certificate authorities to trust in calls to agents and models",
	)
	flags.StringSliceVar(&options.denyNetworks, "deny-networks", nil,
		"`NETWORKS` in which no agent is called, such as 10.0.0.0/8,127.0.0.1")
	flags.StringSliceVar(&options.secretVariables, "secret-variables", nil,
		"the environment `VARIABLES` that an endpoint's secret may name as env:NAME")
	flags.BoolVar(&options.newSecretKey, "new-secret-key", false,
		"start although the key to stored secrets is another or lost; each has to be entered again")
	flags.StringVar(&options.trainer.Python, "python", "python3",
		"the `INTERPRETER` that runs the shipped LoRA trainer; nothing else needs Python")
	flags.StringVar(&options.trainer.Program, "trainer", "",
		"a `PROGRAM` to train adapters in its place, given --data, --output and --base-model")
	return command
}

func serve(ctx context.Context, options *serveOptions, out io.Writer) (err error) {
	if options.only != "" && options.only != "web" && options.only != "worker" {
		return errors.New("--only must be web or worker")
	}
	jobLogger, err := options.web.startLogging()
	if err != nil {
		return err
	}
	web, groupRoles, err := options.web.settings()
	if err != nil {
		return err
	}
	options.dataDir, err = dataDirOrDefault(options.dataDir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", options.addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	defer listener.Close()
	db, closeDatabase, err := openDatabase(ctx, options.dataDir)
	if err != nil {
		return err
	}
	defer closeDatabase()

	embedder, err := openEmbedder(ctx, db, options.embeddingsURL, options.embeddingsModel)
	if err != nil {
		return err
	}
	client, err := openOutbound(ctx, db, options)
	if err != nil {
		return err
	}
	options.trainer.Dir = filepath.Join(options.dataDir, "adapters")
	origin := originOf(listener.Addr())
	publicURL := cmp.Or(options.web.publicURL, origin)
	services := core.New(db, core.Options{
		Outbound:   client,
		Embedder:   embedder,
		Trainer:    options.trainer,
		PublicURL:  publicURL,
		GroupRoles: groupRoles,
		RateLimit:  options.web.rateLimit,
	})
	prepared, err := services.Installation.Prepare(ctx, os.Getenv("TENURE_ADMIN_TOKEN"))
	if err != nil {
		return err
	}
	if err := publishLocalServer(ctx, services, prepared.Admin, options.dataDir, origin); err != nil {
		slog.Warn("commands will need TENURE_URL and TENURE_TOKEN, as the data folder could not be written", "error", err)
	}
	var demoLinks map[auth.Role]string
	if options.demo {
		opened, err := demo.Open(ctx, db, prepared.Admin)
		if err != nil {
			return fmt.Errorf("preparing the demo: %w", err)
		}
		defer opened.Close() // after the jobs have stopped, so that no run sees its agent go down
		if err := opened.ServeStandIns(ctx, services); err != nil {
			return fmt.Errorf("starting the demo's agents: %w", err)
		}
		demoLinks = opened.Links
	}
	stopJobs := func(context.Context) error { return nil }
	if options.only != "web" {
		stopJobs, err = services.StartJobs(ctx, jobLogger)
		if err != nil {
			return err
		}
	}
	web.CookieKey = prepared.CookieKey
	web.HealthOnly = options.only == "worker"
	go spaceCollections(ctx)
	printLinks(out, publicURL, prepared.SetUpSecret, demoLinks)
	defer services.Authorization.FlushCalls()
	context.AfterFunc(ctx, services.Authorization.StopWaiting)
	context.AfterFunc(ctx, services.MCPServers.Drain)
	return serveUntilDone(ctx, listener, handlers.New(services, web), stopJobs)
}

// originOf is the address at which a browser on this machine reaches the listener.
func originOf(address net.Addr) string {
	reachable := *address.(*net.TCPAddr)
	if reachable.IP.IsUnspecified() {
		reachable.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + reachable.String()
}

func printLinks(out io.Writer, origin, setUpSecret string, demoLinks map[auth.Role]string) {
	if setUpSecret != "" {
		fmt.Fprintf(out, "\nCreate the admin with this link, which works once:\n  %s%s\n", origin, auth.LinkPath(setUpSecret))
	}
	if demoLinks != nil {
		fmt.Fprintln(out, "\nSign in to the demo, whose data is simulated:")
		for _, role := range access.DemoRoles {
			if secret, exists := demoLinks[role]; exists {
				fmt.Fprintf(out, "  %-8s  %s%s\n", role, origin, auth.LinkPath(secret))
			}
		}
	}
	fmt.Fprintf(out, "\nTenure is ready at %s\n", origin)
}

// serveUntilDone serves until ctx ends, and then lets the requests and jobs in flight finish.
func serveUntilDone(
	ctx context.Context, listener net.Listener, handler http.Handler, stopJobs func(context.Context) error,
) (err error) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	// gRPC exporters speak HTTP/2 from their first byte, on the same port.
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	jobsStopped := make(chan error, 1)
	go func() { jobsStopped <- stopJobs(grace) }()
	if server.Shutdown(grace) != nil {
		slog.Warn("cutting off the requests that have not finished", "after", drainTimeout)
		err = errors.Join(err, server.Close())
	}
	return errors.Join(err, <-jobsStopped)
}
