# An example: Prometheus scraping two facetd nodes. The token needs only the role read.
rule_files:
  - prometheus-alerts.yml

scrape_configs:
  - job_name: facetd
    scrape_interval: 15s
    authorization:
      credentials_file: /etc/prometheus/facetd-token
    static_configs:
      - targets: ["gpu1.example.com:8470", "gpu2.example.com:8470"]
