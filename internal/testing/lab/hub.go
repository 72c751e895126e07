package lab

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
)

// HubContext is the context in the hub's kubeconfig.
const HubContext = "lab-hub"

// Hub is the running hub lab: an API server and Gitea.
type Hub struct {
	Kubeconfig string // a cluster administrator's
	Bin        string // the folder with kubectl, etcd and etcdctl
	GiteaURL   string
	GiteaUser  string
	GiteaToken string // also the user's password for Git
}

// OpenHub reads the settings of the lab in LAB_HUB_DIR, or in the default folder of hub.sh.
func OpenHub(ctx context.Context) (*Hub, error) {
	// The file is quoted for a shell, so a shell reads it.
	const script = `. "$0" && printf '%s\n' "$LAB_HUB_KUBECONFIG" "$LAB_HUB_BIN" "$LAB_GITEA_URL" "$LAB_GITEA_USER" "$LAB_GITEA_TOKEN"`
	dir := folder("LAB_HUB_DIR", "hub")
	out, err := exec.CommandContext(ctx, "bash", "-c", script, filepath.Join(dir, "hub.env")).Output()
	if err != nil {
		return nil, fmt.Errorf("the hub lab in %s is not up; run `make labs`: %w", dir, err)
	}
	v := strings.Split(string(out), "\n")
	return &Hub{Kubeconfig: v[0], Bin: v[1], GiteaURL: v[2], GiteaUser: v[3], GiteaToken: v[4]}, nil
}

// Repository is one on Gitea, with a client of its owner's.
type Repository struct {
	API              *gitea.Client
	Owner, Name, URL string
	Token            string
}

// NewRepository makes an empty private repository on Gitea, named after prefix.
// Never delete it: if a push to it is still queued, Gitea handles no later push to any.
func (h *Hub) NewRepository(ctx context.Context, prefix string) (Repository, error) {
	client, err := gitea.NewClient(h.GiteaURL, gitea.SetToken(h.GiteaToken), gitea.SetContext(ctx), gitea.SetHTTPClient(&http.Client{Timeout: time.Minute}))
	if err != nil {
		return Repository{}, fmt.Errorf("reach Gitea: %w", err)
	}
	repo, _, err := client.CreateRepo(gitea.CreateRepoOption{Name: Unique(prefix), Private: true, DefaultBranch: "main"})
	if err != nil {
		return Repository{}, fmt.Errorf("create a repository on Gitea: %w", err)
	}
	return Repository{API: client, Owner: h.GiteaUser, Name: repo.Name, URL: repo.CloneURL, Token: h.GiteaToken}, nil
}

// NewRepository is that of the hub that OpenHub finds.
func NewRepository(ctx context.Context, prefix string) (Repository, error) {
	h, err := OpenHub(ctx)
	if err != nil {
		return Repository{}, err
	}
	return h.NewRepository(ctx, prefix)
}
