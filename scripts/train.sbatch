#!/usr/bin/env bash
# One run on Slurm, with no launcher:  sbatch scripts/train.sbatch method=maml dataset=omniglot
# Add your --partition and --gpus-per-node. With --ntasks-per-node or --nodes, the ranks share the run.
#SBATCH --job-name=fewshot
#SBATCH --time=04:00:00
#SBATCH --cpus-per-task=4
#SBATCH --signal=USR2@120
#SBATCH --requeue
#SBATCH --open-mode=append

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" fewshot train "$@"
status=$?
# 140: warned of the time limit, the run has saved.
if [ $status -eq 140 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
