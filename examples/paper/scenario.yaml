# The experiment of Kim, el-Khamra, Jha and Parashar (2010): one node of the Ranger supercomputer,
# and five EC2 instance types at the prices of their Table I. The paper gives no runtimes, so the
# World at the end is assumed. docs/simulating.md says how.
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: ranger}
spec:
  site: OnPrem
  worker: {cpu: 16, memory: 32Gi}
  maxWorkers: 1
  startupTime: 30s
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: m1-small}
spec:
  site: Cloud
  worker: {cpu: 1, memory: 1.7G}
  maxWorkers: 64
  startupTime: 3m
  price: {perWorkerHour: 0.1, billingIncrement: 1h}
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: m1-large}
spec:
  site: Cloud
  worker: {cpu: 2, memory: 7.5G}
  maxWorkers: 64
  startupTime: 3m
  price: {perWorkerHour: 0.34, billingIncrement: 1h}
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: m1-xlarge}
spec:
  site: Cloud
  worker: {cpu: 4, memory: 15G}
  maxWorkers: 64
  startupTime: 3m
  price: {perWorkerHour: 0.68, billingIncrement: 1h}
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: c1-medium}
spec:
  site: Cloud
  worker: {cpu: 2, memory: 1.7G}
  maxWorkers: 64
  startupTime: 3m
  price: {perWorkerHour: 0.17, billingIncrement: 1h}
---
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: c1-xlarge}
spec:
  site: Cloud
  worker: {cpu: 8, memory: 7G}
  maxWorkers: 64
  startupTime: 3m
  price: {perWorkerHour: 0.68, billingIncrement: 1h}
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleStage
metadata: {name: paper}
spec:
  members: {count: 128}
  template: {image: reservoir, command: [reservoir], mpi: {}}
  deadline: 72m
  benchmark: {fraction: 0.05}
---
apiVersion: stretto.dev/v1alpha1
kind: World
spec:
  pools:
    ranger: {speed: 1}
    m1-small: {speed: 0.03, startupSeconds: [240, 173, 176, 190, 192, 189]}
    m1-large: {speed: 0.12, startupSeconds: [168, 163, 141, 155, 149, 153]}
    m1-xlarge: {speed: 0.22, startupSeconds: [180, 164, 173, 171, 179, 195]}
    c1-medium: {speed: 0.15, startupSeconds: [198, 156, 164, 186, 189, 156]}
    c1-xlarge: {speed: 0.5, startupSeconds: [205, 213, 171, 152, 180, 173]}
  memberWork: [
    41, 42, 61, 45, 89, 111, 51, 101, 61, 50, 79, 63, 66, 30, 63, 41, 58, 52, 45, 91, 66, 42, 58,
    70, 78, 47, 38, 40, 45, 60, 51, 40, 47, 29, 64, 51, 44, 48, 50, 93, 48, 35, 46, 46, 33, 61, 69,
    52, 44, 54, 27, 86, 59, 59, 44, 29, 74, 44, 38, 77, 44, 62, 52, 49, 54, 60, 41, 51, 63, 66, 67,
    70, 70, 47, 79, 51, 43, 43, 71, 44, 35, 91, 36, 60, 45, 41, 58, 39, 56, 42, 68, 49, 42, 66, 69,
    72, 62, 43, 37, 70, 62, 68, 35, 54, 49, 44, 50, 57, 28, 165, 54, 36, 62, 37, 43, 43, 37, 76, 50,
    71, 36, 52, 52, 43, 64, 67, 24, 53]
  benchmarkError: [
    1.09, 0.93, 0.89, 0.80, 1.03, 1.15, 0.89, 0.97, 1.06, 1.03, 1.07, 1.25, 0.90, 1.08, 0.88, 1.04,
    1.09, 0.97, 0.87, 0.91, 1.11, 0.93, 1.09, 0.90, 1.04, 1.03, 1.14, 0.88, 1.01, 0.96, 0.89, 0.94,
    1.06, 1.19, 0.99, 1.05, 0.98, 1.19, 1.02, 0.99, 0.88, 0.92, 1.09, 0.88, 1.19, 1.02, 1.01, 1.01,
    0.93, 1.06, 0.96, 0.97, 0.89, 0.85, 0.90, 0.90, 1.18, 1.00, 1.01, 1.03, 1.02, 0.92, 1.09, 1.09,
    1.13, 0.99, 1.06, 1.00, 1.19, 0.82, 1.12, 1.04, 0.92, 1.03, 1.01, 1.00, 1.09, 1.03, 0.94, 1.18,
    0.91, 0.84, 1.14, 0.95, 1.12, 0.96, 0.95, 0.99, 0.95, 0.89, 1.01, 1.00, 0.94, 1.06, 1.05, 0.86,
    1.10, 1.02, 1.11, 1.06, 0.97, 1.05, 1.16, 0.92, 1.07, 0.97, 0.93, 0.91, 1.05, 1.39, 0.92, 1.10,
    1.01, 0.98, 0.99, 0.91, 0.97, 0.97, 1.02, 1.07, 0.99, 0.97, 1.07, 1.02, 1.20, 0.91, 1.10, 0.93]
