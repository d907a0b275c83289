# Besides kind and jobs, the keys are the arguments of dask_jobqueue.LSFCluster.
kind: lsf
jobs: 10
cores: 8              # of each job
memory: 8GB           # of each job
walltime: 02:00       # hours and minutes
use_stdin: true       # bsub < script
lsf_units: mb         # your site's LSF_UNIT_FOR_LIMITS
# queue: normal
# project: my-project
# interface: ib0
