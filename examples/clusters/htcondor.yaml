# Besides kind and jobs, the keys are the arguments of dask_jobqueue.HTCondorCluster.
# The nodes must see this Python and your home folder, which holds the TLS keys.
kind: htcondor
jobs: 10
cores: 8              # of each job
memory: 8GB           # of each job
disk: 1GB
# There is no walltime here. If your pool limits a job's time, have the workers retire before that:
# worker_extra_args: [--lifetime, 110m, --lifetime-stagger, 4m]
# job_extra_directives: {accounting_group: my-group}
