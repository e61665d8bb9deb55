apiVersion: kernelindex.dev/v1alpha1
kind: BenchmarkProtocol
metadata: {name: wall, authors: [{name: A}]}
spec:
  harness: {name: h}
  measurement: {timer: wall, primaryStatistic: median, warmupDuration: 1.5 ms}
  devicePolicy: {clocksLocked: true, powerLimitWatts: 350}
---
apiVersion: kernelindex.dev/v1alpha1
kind: SoftwareProject
metadata: {name: &name lab}
spec: {name: *name}
