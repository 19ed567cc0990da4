set -e

systemd_runs() { [ -d /run/systemd/system ]; }

# The unit of `picket service install` would hide the package's. The history stays.
replace_own_copy() {
  if [ -e /etc/systemd/system/picket.service ] && [ -x /opt/picket-service/bin/picket ]; then
    if systemd_runs; then systemctl disable --now picket.service; fi
    rm -rf /etc/systemd/system/picket.service /opt/picket-service
  fi
}

# A bad setting must not fail the whole upgrade. systemd keeps trying, and the journal has the cause.
say_not_started() { echo 'Picket did not start. See: journalctl -u picket' >&2; }

installed_programs() {
  find /proc -mindepth 2 -maxdepth 2 -name exe -lname '/opt/picket/*' 2>/dev/null | cut -d/ -f3 |
    while read -r pid; do
      # The same path in a container is another installation.
      if [ "$(stat -Lc %d:%i "/proc/$pid/root/opt/picket" 2>/dev/null)" = "$(stat -Lc %d:%i /opt/picket)" ]; then echo "$pid"; fi
    done
}

# Every user's app, and any agent that systemd did not start.
end_programs() {
  for signal in TERM 0 0 0 0 0 0 0 0 0 KILL; do
    pids=$(installed_programs)
    [ -n "$pids" ] || break
    # shellcheck disable=SC2086
    kill -s "$signal" $pids 2>/dev/null || true
    sleep 1
  done
  rm -f /var/lib/picket/agent.service
}
