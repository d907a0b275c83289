# Besides kind and jobs, the keys are the arguments of dask_jobqueue.PBSCluster.
kind: pbs
jobs: 10
cores: 8              # of each job
memory: 8GB           # of each job
walltime: 02:00:00
# queue: workq
# account: my-project
# resource_spec: nodes=1:ppn=8,mem=8gb   # for Torque; the default is PBS Pro's `select`
# interface: ib0
