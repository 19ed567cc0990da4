title: A command scheduled a download or a temporary program
id: picket-job-from-temporary-folder
author: Picket
description: Intruders schedule their tools so that they come back after a restart.
level: high
tags: [attack.t1053.003]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i|all:
      [
        '\|\s*crontab\b|>\s*/(etc|var/spool)/cron',
        '(\*|@reboot|@hourly|@daily)\s+(root\s+)?((ba)?sh\s+|nohup\s+)?((/private)?/(tmp|var/tmp|dev/shm)/|(curl|wget)\s[^|]*\|\s*(ba)?sh\b)',
      ]
  condition: selection
---
title: A command added a key for remote login
id: picket-ssh-key-appended
author: Picket
description: Whoever holds that key can log in without a password.
level: low
tags: [attack.t1098.004]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i: '(>|\btee\s+(-a\s+)?)\s*\S*\.ssh/authorized_keys'
  condition: selection
---
title: An account was given root's identity
id: picket-second-root-account
author: Picket
description: It has full control of this computer under another name.
level: high
tags: [attack.t1136.001]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|endswith: ['/useradd', '/usermod', '/adduser']
    CommandLine|re: '\s(-o?u|--uid)[\s=]*0(\s|$)'
  condition: selection
---
title: A shell was set to run with its owner's rights
id: picket-setuid-shell
author: Picket
description: Anyone who starts it gets those rights without a password.
level: high
tags: [attack.t1548.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: '/chmod'
    CommandLine|re: '\s([ua]?\+x?s|0?[46][0-7]{3})\s+\S*/\.?((ba|da|z)?sh|python[\d.]*|perl)(\s|$)'
  condition: selection
---
title: A command let someone use sudo without a password
id: picket-passwordless-sudo
author: Picket
description: That account then has full control of this computer.
level: medium
tags: [attack.t1548.003]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i|all: ['nopasswd:\s*all', '(>|\btee\s+(-a\s+)?)\s*/etc/sudoers']
  condition: selection
---
title: A command set a script or temporary program to run at each login
id: picket-login-entry-for-script
author: Picket
description: Installed software does not start this way.
level: high
tags: [attack.t1547.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      [
        '\sadd\s|(set|new)-itemproperty',
        'currentversion\\run\b.*((\\(temp|users\\public|downloads)\\|%te?mp%|%public%)|\b(mshta|wscript|powershell)\b)',
      ]
  condition: selection
---
title: A command scheduled a hidden script or temporary program
id: picket-task-for-script
author: Picket
description: Intruders schedule their tools so that they come back after a restart.
level: high
tags: [attack.t1053.005]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\schtasks.exe'
    CommandLine|re|i|all:
      [
        '\s/create\b',
        '\s/tr\s.*((\\(temp|users\\public|downloads)\\|%te?mp%|%public%)|\bmshta\b|\bpowershell\b.*(\s-enc|\biex\b|\s-w\w*\s+hidden.*http))',
      ]
  condition: selection
---
title: A command made a service out of a script or temporary program
id: picket-service-for-script
author: Picket
description: A service runs with the rights of the system, at every start.
level: high
tags: [attack.t1543.003]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\sc.exe'
    CommandLine|re|i|all:
      [
        '\s(create|config)\s',
        'binpath=.*((\\(temp|users\\public|downloads)\\|%te?mp%|%public%)|\b(cmd|powershell|mshta)\b|%comspec%)',
      ]
  condition: selection
---
title: A tool of the login screen was swapped for another program
id: picket-login-screen-backdoor
author: Picket
description: Anyone at the login screen can then open it with the rights of the system.
level: critical
tags: [attack.t1546.008]
logsource: { product: windows, category: process_creation }
detection:
  debugger:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      ['image file execution options\\(sethc|utilman|osk|magnify|narrator)', 'debugger.*\s(/d|-value)\s']
  copy:
    Image|endswith: ['\cmd.exe', '\powershell.exe', '\xcopy.exe']
    CommandLine|re|i: 'copy\b.*\bcmd\.exe.*\\(sethc|utilman|osk)\.exe'
  condition: 1 of them
---
title: A command hid a start-up entry in the management database
id: picket-wmi-subscription
author: Picket
description: Such an entry shows in no list of start-up programs.
level: high
tags: [attack.t1546.003]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\wmic.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all: ['(commandline|activescript)eventconsumer', '\bcreate\b|set-wmiinstance|new-ciminstance']
  condition: selection
---
title: A command made an account an administrator
id: picket-administrator-added
author: Picket
description: That account now has full control of this computer.
level: medium
tags: [attack.t1098.007]
logsource: { product: windows, category: process_creation }
detection:
  net:
    Image|endswith: ['\net.exe', '\net1.exe']
    CommandLine|re|i|all: ['group\s+"?(administra\w+|domain admins)', '\s/add\b']
  powershell:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all: ['add-localgroupmember', 'administra|s-1-5-32-544']
  condition: 1 of them
---
title: A script or document put something in the Startup folder
id: picket-script-in-startup-folder
author: Picket
description: It will run at each login.
level: high
tags: [attack.t1547.001]
logsource: { product: windows, category: file_event }
detection:
  selection:
    Image|endswith:
      [
        '\wscript.exe',
        '\cscript.exe',
        '\mshta.exe',
        '\winword.exe',
        '\excel.exe',
        '\powerpnt.exe',
        '\certutil.exe',
        '\winrar.exe',
      ]
    TargetFilename|contains: '\Start Menu\Programs\Startup\'
  condition: selection
---
title: A background item was loaded from a temporary folder
id: picket-launch-item-from-temporary-folder
author: Picket
description: Installed software keeps its launch agents in the Library.
level: high
tags: [attack.t1543.001]
logsource: { product: macos, category: process_creation }
detection:
  selection:
    Image|endswith: '/launchctl'
    CommandLine|re: '\s(load|bootstrap|submit)\s.*\s?((/private)?/(var/)?tmp|/Users/Shared)/'
  condition: selection
