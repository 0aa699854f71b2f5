#!/usr/bin/env bash
# Runs the smoke preset through a one-node Slurm on loopback. It is not part of the test suite.
# It needs root, `apt-get install slurm-wlm munge`, and `pip install '.[slurm]'`.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
state=$(mktemp -d)
chmod 755 "$state"
trap 'kill $(cat "$state"/*.pid); sleep 2; rm -rf "$state"' EXIT

export SLURM_CONF=$state/slurm.conf
host=$(hostname -s)
cat >"$SLURM_CONF" <<END
ClusterName=mocobench
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
MinJobAge=43200
NodeName=$host NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP
END

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munge.seed"
slurmctld
slurmd

# The executor clears SLURM_* variables, and this configuration is not in the usual place.
mkdir "$state/bin"
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
chmod +x "$state/bin/srun"
export PATH=$state/bin:$PATH

cd "$state"
mocobench run preset=smoke "$@" --profile "$checkout/profiles/slurm" \
    --slurm-status-command squeue --slurm-init-seconds-before-status-checks 5 \
    --seconds-between-status-checks 2
test -s results/smoke/table1.md
echo "Slurm ran $(squeue --noheader --states COMPLETED | wc -l) jobs."
