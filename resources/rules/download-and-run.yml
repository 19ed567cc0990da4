title: A script was run straight from the network
id: picket-download-and-run
author: Picket
description: The script ran as it arrived and was never saved, so nothing could check it first.
advice: If you were installing something from a site that you trust, there is nothing to do.
level: low
tags: [attack.t1105]
logsource: { category: process_creation }
detection:
  shell:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i:
      [
        '\b(curl|wget)\s[^|;&]+\|\s*(sudo\s+(-\w+\s+)?)?(\S*/)?((ba|da|z)?sh\b|(python[\d.]*|perl)\s*(-\s|-?$|[;&]))',
        '\b((ba|z)?sh|source|eval)\s+(-c\s+)?["'']?[<$]\((curl|wget)\s',
      ]
  powershell:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all:
      ['\b(iex|invoke-expression)\b', '\b(downloadstring|downloaddata|iwr|irm|invoke-webrequest|invoke-restmethod)\b']
  condition: 1 of them
---
title: A script was run straight from a numeric address
id: picket-run-from-bare-address
author: Picket
description: Honest installers come from a named site. This one came from a bare address and was never saved.
level: high
tags: [attack.t1105]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i: '\b(curl|wget)\s([^|;&]*[\s/"''])?\d{1,3}(\.\d{1,3}){3}[:/][^|;&]*\|\s*(sudo\s+)?(\S*/)?(ba|da|z)?sh\b'
  usual:
    CommandLine|re|i: '[\s/"''](127|10|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+){2,3}[:/]'
  condition: selection and not usual
---
title: A file was downloaded into a temporary folder
id: picket-download-to-temporary-folder
author: Picket
description: Installers do this, and so does the first stage of many intrusions.
level: low
tags: [attack.t1105]
logsource: { category: process_creation }
detection:
  unix:
    Image|endswith: ['/curl', '/wget']
    CommandLine|re: '\s(-[a-zA-Z]*[oOP]|--output(-document|-dir)?)[\s=]*(/private)?/(tmp|var/tmp|dev/shm)/'
  windows:
    Image|endswith: ['\curl.exe', '\wget.exe']
    CommandLine|re|i: '\s(-[a-z]*o|--output)\s.*(\\(temp|users\\public|downloads)\\|%te?mp%|%public%)'
  condition: 1 of them
---
title: One command downloaded a program into a temporary folder and ran it
id: picket-download-mark-and-run
author: Picket
description: Fetching a program, marking it as runnable and starting it in one breath is how intruders bring in their tools.
level: medium
tags: [attack.t1105]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i|all:
      [
        '^\S+\s+-l?c\s',
        '\b(curl|wget|tftp)\s.*\bchmod\s+(\S*\+x|[0-7]?7[0-7][0-7])\s[^;&|]*(;|&&|\n)\s*(nohup\s+)?(\./|(/private)?/(tmp|var/tmp|dev/shm)/)',
        '(\s|=)/(tmp|var/tmp|dev/shm)\b',
      ]
  condition: selection
---
title: PowerShell fetched and ran something in a hidden window
id: picket-hidden-download-and-run
author: Picket
description: It hid its window so that you would not notice the download.
level: high
tags: [attack.t1059.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all:
      [
        '\s[-/]w(i[a-z]*)?\s+(h[a-z]*|1)\b',
        '\b(download(string|data|file)|iwr|irm|invoke-webrequest|invoke-restmethod|start-bitstransfer)\b',
        '\b(iex|invoke-expression|start-process|saps|invoke-item)\b',
      ]
  condition: selection
---
title: A disguised command was decoded and run
id: picket-decode-and-run
author: Picket
description: Encoding a command hides it from anyone who looks.
level: medium
tags: [attack.t1140]
logsource: { category: process_creation }
detection:
  shell:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i: '\b(base64[\s,]+(-d|--decode)|xxd\s+-r|openssl\s+(enc|base64)\s[^|]*-d)\b[^|;&]*\|\s*\{?(sudo\s+)?(\S*/)?(ba|da|z)?sh\b'
  python:
    Image|re|i: '[\\/]python[\d.]*(\.exe)?$'
    CommandLine|re|i|all: ['\s-c\s', '\bexec\(.{0,80}b64decode\(']
  condition: 1 of them
---
title: PowerShell ran a disguised command in a hidden window
id: picket-hidden-encoded-powershell
author: Picket
description: The command was encoded so that it cannot be read, and its window was hidden so that you would not notice.
advice: Some management tools do this. If your IT team does not recognise it, disconnect from the network.
level: high
tags: [attack.t1059.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all: ['\s[-/]e(c|n[a-z]*)?\s+["'']?[a-z\d+/]{20}', '\s[-/]w(i[a-z]*)?\s+(h[a-z]*|1)\b']
  condition: selection
---
title: PowerShell ran an encoded command
id: picket-encoded-powershell
author: Picket
description: Management tools encode commands to pass them safely, and intruders to hide them.
level: low
tags: [attack.t1027.010]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i: '\s[-/]e(c|n[a-z]*)?\s+["'']?[a-z\d+/]{40}'
  condition: selection
---
title: PowerShell unpacked code and ran it in memory
id: picket-powershell-unpacks-code
author: Picket
description: Code that never becomes a file cannot be scanned.
level: medium
tags: [attack.t1620]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all:
      [
        'frombase64string',
        '\b(iex|invoke-expression)\b|assembly\]::load\(|scriptblock\]::create\(.*(gzip|deflate)stream',
      ]
  condition: selection
---
title: PowerShell ran a temporary script in a hidden window
id: picket-hidden-temporary-script
author: Picket
description: The script lies where downloads and attachments land, and its window was hidden.
level: medium
tags: [attack.t1564.003]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      ['\s[-/]w(i[a-z]*)?\s+(h[a-z]*|1)\b', '(\\(appdata\\local\\temp|users\\public|downloads)\\|%te?mp%\\)[^\\]*\.ps1']
  condition: selection
---
title: A pasted command pretended to be a human check
id: picket-pasted-command
author: Picket
description: Fake pages ask people to prove that they are human by pasting a command, which installs malware.
level: high
tags: [attack.t1204.004]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    ParentImage|endswith: '\explorer.exe'
    Image|endswith: ['\cmd.exe', '\powershell.exe', '\pwsh.exe', '\mshta.exe']
    CommandLine|contains: ['not a robot', 'captcha', 'verify you are human', 'human verification']
  condition: selection
