# biomedpy explore study.yaml --cluster slurm.yaml
# Besides kind and jobs, the keys are the arguments of dask_jobqueue.SLURMCluster.
kind: slurm
jobs: 10
cores: 8              # of each job
memory: 8GB           # of each job
walltime: 02:00:00
# queue: short        # the partition
# account: my-project
# interface: ib0      # the network that this machine shares with the nodes
# job_extra_directives: [--qos=normal]
# job_script_prologue: [module load python]
