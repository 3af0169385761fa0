# Example alerts for facetd. The thresholds suit interactive use; raise them for batch work.
groups:
  - name: facetd
    rules:
      - alert: FacetdDown
        expr: up{job="facetd"} == 0 or facetd_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} takes no jobs. See journalctl -u facetd."

      # A device fault ends the process, often before its counter is scraped, so restarts are the sign.
      - alert: FacetdRestarting
        expr: changes(facetd_start_time_seconds[30m]) >= 3
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting. Look for 'a device is lost' in its log, and Xid in dmesg."

      - alert: FacetdGpuUnusable
        expr: facetd_unusable_gpus > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has an NVIDIA card but runs on the CPU. Check its driver with nvidia-smi."

      - alert: FacetdInternalErrors
        expr: increase(facetd_errors_total{code=~"internal|device_fault"}[10m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} failed requests with {{ $labels.code }}."

      - alert: FacetdRefusingWork
        expr: rate(facetd_errors_total{code="busy"}[5m]) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} answers 429: its queue, memory or connections are full."

      - alert: FacetdSlowQueue
        expr: >
          histogram_quantile(0.99, sum by (instance, le) (rate(facetd_job_stage_seconds_bucket{stage="queue"}[5m]))) > 2.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Jobs on {{ $labels.instance }} wait {{ $value | humanizeDuration }} at the 99th percentile."

      - alert: FacetdBacklogGrowing
        expr: facetd_async_jobs > 1000 and deriv(facetd_async_jobs[30m]) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} is given asynchronous jobs faster than it runs them."

      - alert: FacetdThrashing
        expr: rate(facetd_device_evictions_total[5m]) > 5
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The meshes in use on {{ $labels.instance }} do not fit device {{ $labels.device }}."

      - alert: FacetdStoreNearlyFull
        expr: facetd_store_used_bytes / (facetd_store_quota_bytes > 0) > 0.9
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The store of {{ $labels.instance }} is at {{ $value | humanizePercentage }} of its quota."

      - alert: FacetdDiskNearlyFull
        expr: facetd_store_disk_full == 1 or facetd_store_disk_free_bytes / (facetd_store_disk_bytes > 0) < 0.05
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The disk that holds the store of {{ $labels.instance }} is nearly full."

      - alert: FacetdFilesSetAside
        expr: facetd_store_set_aside_files > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} keeps {{ $value }} files that its index forgot. Restore or purge them with facetd check-store."

      - alert: FacetdLedgerWentBack
        expr: increase(facetd_fleet_rollbacks_total[1h]) > 0
        labels: {severity: page}
        annotations:
          summary: "NATS lost writes that {{ $labels.instance }} had seen. Run facetd check-store to find the uploads."

      - alert: FacetdOutOfStorage
        expr: increase(facetd_errors_total{code="storage_full"}[10m]) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} refuses uploads: its disk or quota is full."
