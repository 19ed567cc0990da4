title: A command turned Microsoft Defender off
id: picket-antivirus-off
author: Picket
description: Intruders do this before they bring in tools that it would catch.
level: high
tags: [attack.t1562.001]
logsource: { product: windows, category: process_creation }
detection:
  preference:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      [
        'set-mppreference',
        '-disable(realtimemonitoring|behaviormonitoring|ioavprotection|scriptscanning)[\s:]+(\$true|1)',
      ]
  policy:
    Image|endswith: '\reg.exe'
    CommandLine|re|i: 'disable(antispyware|antivirus|realtimemonitoring)\b.*/d\s+"?(0x)?0*1\b'
  service:
    Image|endswith: ['\sc.exe', '\net.exe', '\net1.exe']
    CommandLine|re|i: '\s(stop|delete)\s+"?(windefend|sense|wdnissvc)\b'
  signatures:
    Image|endswith: '\mpcmdrun.exe'
    CommandLine|contains|all: ['-RemoveDefinitions', '-All']
  condition: 1 of them
---
title: A command told Microsoft Defender to look away from a wide area
id: picket-antivirus-exclusion
author: Picket
description: Nothing in that place, or of that type, is scanned any more.
level: medium
tags: [attack.t1562.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      [
        '(add|set)-mppreference',
        '-exclusion(extension|path\s+\S*([a-z]:\\?|temp\\?|appdata|programdata\\?|public\\?|userprofile|users\\?)(["'',)\s]|$))',
      ]
  condition: selection
---
title: PowerShell tried to switch off the scanning of scripts
id: picket-script-scanning-bypassed
author: Picket
description: The script that follows would run unchecked.
level: high
tags: [attack.t1562.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|contains: ['amsiInitFailed', 'AmsiScanBuffer', 'Automation.AmsiUtils']
  condition: selection
---
title: A command turned the firewall off
id: picket-windows-firewall-off
author: Picket
description: Other computers can now reach every service on this one.
level: medium
tags: [attack.t1562.004]
logsource: { product: windows, category: process_creation }
detection:
  netsh:
    Image|endswith: '\netsh.exe'
    CommandLine|re|i: 'firewall\s+set\s+(\w+\s+state\s+off|opmode\s+(mode=)?disable)'
  powershell:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i: 'set-netfirewallprofile\b.*-enabled\s+\$?false'
  condition: 1 of them
---
title: A command turned Remote Desktop on
id: picket-remote-desktop-enabled
author: Picket
description: It lets someone take over the screen from another computer.
level: low
tags: [attack.t1021.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i: 'fdenytsconnections\b.*\s(/d|-value)\s+"?0\b'
  condition: selection
---
title: A program got round the prompt for administrator rights
id: picket-elevation-prompt-bypassed
author: Picket
description: It used a trusted part of Windows to gain those rights without asking you.
level: high
tags: [attack.t1548.002]
logsource: { product: windows, category: process_creation }
detection:
  handler:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all: ['\sadd\s|(new|set)-item', 'classes\\(ms-settings|mscfile)\\shell\\open\\command']
  child:
    ParentImage|endswith: ['\fodhelper.exe', '\computerdefaults.exe', '\eventvwr.exe', '\sdclt.exe', '\wsreset.exe']
    Image|endswith: ['\cmd.exe', '\powershell.exe', '\pwsh.exe', '\wscript.exe', '\cscript.exe', '\mshta.exe']
  policy:
    Image|endswith: '\reg.exe'
    CommandLine|re|i: '\benablelua\b.*/d\s+"?0\b'
  condition: 1 of them
---
title: A command turned a protection of the system off
id: picket-linux-protection-off
author: Picket
description: Intruders do this so that nothing blocks or records their tools.
level: medium
tags: [attack.t1562.001]
logsource: { product: linux, category: process_creation }
detection:
  selinux:
    Image|endswith: '/setenforce'
    CommandLine|re|i: '\s(0|permissive)$'
  audit:
    Image|endswith: '/auditctl'
    CommandLine|re: '\s-e\s*0\b'
  service:
    Image|endswith: '/systemctl'
    CommandLine|re: '\s(stop|disable|mask)\s(.*\s)?(auditd|apparmor|falcon-sensor|wazuh-agent|osqueryd|mdatp)\b'
  condition: 1 of them
---
title: A command turned the firewall off
id: picket-linux-firewall-off
author: Picket
description: Other computers can now reach every service on this one.
level: low
tags: [attack.t1562.004]
logsource: { product: linux, category: process_creation }
detection:
  ufw:
    CommandLine|re: '^(\S*python3\s+)?(\S*/)?ufw\s+(--force\s+)?disable'
  rules:
    CommandLine|re: '^(\S*/)?(iptables\s+(-F|--flush)|nft\s+flush\s+ruleset)\s*$'
  service:
    Image|endswith: '/systemctl'
    CommandLine|re: '\s(stop|disable|mask)\s+(firewalld|ufw|nftables)\b'
  condition: 1 of them
---
title: A command tried to kill Picket
id: picket-picket-killed
author: Picket
description: Intruders end monitoring before they go on.
level: high
tags: [attack.t1562.001]
logsource: { category: process_creation }
detection:
  selection:
    CommandLine|re|i: '^\S*\b(pkill|killall|taskkill)(\.exe)?"?\s(.*[\s"''])?picket(\.exe|\.cjs)?(["''\s]|$)'
  condition: selection
---
title: A command turned a protection of macOS off
id: picket-macos-protection-off
author: Picket
description: Apps that Apple has not checked can now run or change the system.
level: high
tags: [attack.t1553.001]
logsource: { product: macos, category: process_creation }
detection:
  gatekeeper:
    Image|endswith: '/spctl'
    CommandLine|contains: ['--master-disable', '--global-disable']
  integrity:
    Image|endswith: '/csrutil'
    CommandLine|contains: ' disable'
  privacy:
    Image|endswith: '/sqlite3'
    CommandLine|re|i|all: ['tcc\.db', '\b(insert|replace|update)\b']
  condition: 1 of them
---
title: A command removed the mark that makes macOS check a download
id: picket-download-mark-removed
author: Picket
description: The file can now be opened without a warning.
level: low
tags: [attack.t1553.001]
logsource: { product: macos, category: process_creation }
detection:
  selection:
    Image|endswith: '/xattr'
    CommandLine|re: '\s-r?(dr?\s+com\.apple\.quarantine|cr?\s)'
  condition: selection
