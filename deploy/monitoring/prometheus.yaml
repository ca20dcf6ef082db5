# Scrapes one region. Each hub needs `metrics: {listen: ":9090"}` in its hub.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: reach
    static_configs:
      - targets: ["us-1:9090", "us-2:9090", "us-3:9090"]
