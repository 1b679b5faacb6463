package slurm

import (
	"slices"
	"testing"
)

func TestInsideAJobTheUsersChoicesStay(t *testing.T) {
	stays := map[string]bool{
		"SLURM_ACCOUNT": true, "SLURM_PARTITION": true, "SLURM_QOS": true, "SLURM_CONF": true,
		"SLURM_JOB_ID": false, "SLURM_JOB_PARTITION": false, "SLURM_NTASKS": false,
	}
	for name := range stays {
		t.Setenv(name, "7")
	}
	env := slurmCommand(t.Context(), "srun").Environ()
	for name, want := range stays {
		if got := slices.Contains(env, name+"=7"); got != want {
			t.Errorf("%s reaches srun: %t", name, got)
		}
	}
}
