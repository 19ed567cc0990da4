title: A command erased Windows's event log
id: picket-event-log-cleared
author: Picket
description: Intruders erase logs to hide what they did.
level: high
tags: [attack.t1070.001]
logsource: { product: windows, category: process_creation }
detection:
  tool:
    Image|endswith: '\wevtutil.exe'
    CommandLine|re|i: '\s(cl|clear-log)\s'
  powershell:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|contains: ['Clear-EventLog', '.ClearLog(']
  wmi:
    Image|endswith: '\wmic.exe'
    CommandLine|contains: 'cleareventlog'
  condition: 1 of them
---
title: A command turned Windows's logging off
id: picket-windows-logging-off
author: Picket
description: What happens next leaves no record.
level: high
tags: [attack.t1562.002]
logsource: { product: windows, category: process_creation }
detection:
  audit:
    Image|endswith: '\auditpol.exe'
    CommandLine|contains: ['/clear', '/success:disable', '/remove /allusers']
  service:
    Image|endswith: ['\sc.exe', '\net.exe', '\net1.exe']
    CommandLine|re|i: '\s(stop|delete|config)\s+"?(eventlog|sysmon(64)?)\b'
  driver:
    Image|endswith: '\fltmc.exe'
    CommandLine|contains|all: ['unload', 'sysmon']
  registry:
    Image|endswith: '\reg.exe'
    CommandLine|re|i|all: ['\sadd\s', '\\control\\minint|\\services\\eventlog"?\s.*\bstart\b.*/d\s+4']
  condition: 1 of them
---
title: A command erased the disk's record of changed files
id: picket-change-journal-deleted
author: Picket
description: Ransomware does this to hinder recovery.
level: medium
tags: [attack.t1070]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\fsutil.exe'
    CommandLine|contains|all: ['usn', 'deletejournal']
  condition: selection
---
title: A command erased a system log
id: picket-system-log-wiped
author: Picket
description: Intruders erase logs to hide their logins.
level: high
tags: [attack.t1070.002]
logsource: { category: process_creation }
detection:
  tool:
    Image|endswith: ['/rm', '/shred', '/truncate', '/unlink']
    CommandLine|re: '\s(/var/log/?(\*|(auth\.log|secure|syslog|messages|[wb]tmp|lastlog|audit(/\S*)?|journal(/\S*)?)\*?)|/var/log/?)(\s|$)'
  redirection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: '[^>]>\s*/var/log/?(\*|(auth\.log|secure|syslog|messages|[wb]tmp|lastlog|audit(/\S*)?|journal(/\S*)?)\*?)([\s;"'']|$)'
  macos:
    Image|endswith: '/usr/bin/log'
    CommandLine|contains: ' erase'
  condition: 1 of them
---
title: A command erased the shell's history
id: picket-shell-history-wiped
author: Picket
description: Intruders erase it to hide the commands that they typed.
level: medium
tags: [attack.t1070.003]
logsource: { category: process_creation }
detection:
  tool:
    Image|endswith: ['/rm', '/shred', '/truncate', '/unlink']
    CommandLine|re: '\.(bash|zsh)_history(\s|$)'
  link:
    Image|endswith: '/ln'
    CommandLine|re: '/dev/null\s+\S*\.(bash|zsh)_history'
  redirection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: '(/dev/null|echo( ""| -n)?|:|-c)\s*>\s*\S*\.(bash|zsh)_history([\s;"'']|$)'
  condition: 1 of them
---
title: A command turned the shell's history off
id: picket-shell-history-off
author: Picket
description: The commands that follow are not kept.
level: low
tags: [attack.t1562.003]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: 'unset\s+HISTFILE\b|HISTFILE=/dev/null|HIST(FILE)?SIZE=0\b|\bhistory\s+-c'
  condition: selection
---
title: A file was given a system file's date
id: picket-file-time-forged
author: Picket
description: An old date makes a new file look as if it had always been there.
level: low
tags: [attack.t1070.006]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: '/touch'
    CommandLine|re: '\s(-[acm]*r\s*|--reference=)/(usr/)?(s?bin|lib|etc)/'
  condition: selection
---
title: A start-up or temporary file was locked against removal
id: picket-file-made-immutable
author: Picket
description: Malware locks its files so that even root cannot simply delete them.
level: low
tags: [attack.t1222.002]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|endswith: '/chattr'
    CommandLine|re: '\+a?i.*(cron|authorized_keys|ld\.so\.preload|/tmp/|/dev/shm/)'
  condition: selection
