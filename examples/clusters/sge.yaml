# Besides kind and jobs, the keys are the arguments of dask_jobqueue.SGECluster.
kind: sge
jobs: 10
cores: 8              # of each job
memory: 8GB           # of each job
walltime: 02:00:00
# Grid Engine is told the cores and the memory only by these two lines, and their names differ between sites.
job_extra_directives: [-pe smp 8]
resource_spec: m_mem_free=1G
# queue: all.q
# project: my-project
# interface: ib0
