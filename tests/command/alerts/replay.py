"""replay.py RULES BEFORE AFTER [ALERT...]: has promtool check that exactly those alerts fire.

BEFORE and AFTER are scrapes. The first stands for an hour, and the second for the five minutes that
follow. Meanwhile the process grows older, and so do its waits if there are any of that kind.
"""
import json
import re
import subprocess
import sys


def samples(path):
    with open(path, encoding="utf-8") as lines:
        return dict(line.rsplit(" ", 1) for line in lines.read().splitlines() if line[0] != "#")


def stretch(series, value, start, minutes):
    if value is None:
        return f"_x{minutes}"
    if series.startswith("barrow_uptime"):
        return f"{60 * start}+60x{minutes - 1}"
    ages = series.startswith("barrow_oldest_wait") and float(value) > 0.1
    return f"{value}+{60 * ages}x{minutes - 1}"


rules, before, after = sys.argv[1], samples(sys.argv[2]), samples(sys.argv[3])
inputs = [{"series": re.sub(r",\w+=\"\"", "", name),
           "values": f"{stretch(name, before.get(name), 0, 60)} "
                     + (stretch(name, after[name], 60, 5) if name in after else "stale")}
          for name in before | after]
check = {"eval_time": "63m", "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
         "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}
                         for name in sys.argv[4:]]}
with open("replay.yml", "w", encoding="utf-8") as test:
    json.dump({"rule_files": [rules],
               "tests": [{"interval": "1m", "input_series": inputs,
                          "promql_expr_test": [check]}]}, test)
sys.exit(subprocess.call(["promtool", "test", "rules", "replay.yml"]))
