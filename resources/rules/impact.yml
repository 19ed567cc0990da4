title: A program deleted this computer's backups
id: picket-backup-deletion
author: Picket
description: Ransomware deletes the backups that Windows keeps just before it encrypts your files.
level: critical
tags: [attack.t1490]
logsource: { category: process_creation }
detection:
  shadows:
    Image|re|i: '[\\/]vssadmin(\.exe)?$'
    CommandLine|re|i|all: ['\bdelete\s+shadows\b', '/all\b']
  wmi:
    Image|re|i: '[\\/](wmic|powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all: ['shadowcopy\b', '\bdelete\b|remove-(wmiobject|ciminstance)']
  catalog:
    Image|re|i: '[\\/]wbadmin(\.exe)?$'
    CommandLine|re|i: '\bdelete\s+(catalog\b|\w*backup\b.*keepversions:0)'
  condition: 1 of them
---
title: A command turned Windows's recovery off
id: picket-recovery-off
author: Picket
description: Ransomware does this so that the computer cannot repair itself.
level: high
tags: [attack.t1490]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\bcdedit.exe'
    CommandLine|re|i: 'recoveryenabled\s+(no|off)|bootstatuspolicy\s+ignoreallfailures'
  condition: selection
---
title: A command turned Time Machine off or deleted its backups
id: picket-time-machine-off
author: Picket
description: Ransomware does this before it encrypts your files.
level: medium
tags: [attack.t1490]
logsource: { product: macos, category: process_creation }
detection:
  selection:
    Image|endswith: '/tmutil'
    CommandLine|re: '\s(disable|delete)(\s|$)'
  condition: selection
---
title: A command tried to erase the whole system
id: picket-system-erased
author: Picket
description: It removes every file that it can reach.
level: critical
tags: [attack.t1485]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: '/rm'
    CommandLine|re|all: ['\s--no-preserve-root', '\s/\*?(\s|$)']
  condition: selection
---
title: A command overwrote a whole disk
id: picket-disk-overwritten
author: Picket
description: All that was on it is lost.
level: low
tags: [attack.t1561.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: '/dd'
    CommandLine|re|all: ['if=/dev/(zero|u?random)', 'of=/dev/(sd|vd|xvd|nvme|r?disk)']
  condition: selection
---
title: A ransom note was written
id: picket-ransom-note
author: Picket
description: Ransomware leaves such a file beside the documents that it has encrypted.
level: high
tags: [attack.t1486]
logsource: { category: file_event }
detection:
  selection:
    TargetFilename|re|i: '[\\/][!#_@-]*(how[ _-]?to[ _-]?(decrypt|(recover|restore)[ _-]?(your|my)[ _-]?files)|(decrypt|recover|restore)[ _-](my|your)[ _-]files|your[ _-]files[ _-]are[ _-]encrypted)[ _!-]*(files)?[!_-]*\.(txt|html?|hta)$'
  condition: selection
---
title: A program is mining cryptocurrency
id: picket-coin-miner
author: Picket
description: It was given a mining pool's address. Intruders install miners to earn money from other people's computers.
advice: 'If you do not mine on purpose, end the process and tell your IT team: whoever installed it can still get in.'
level: high
tags: [attack.t1496]
logsource: { category: process_creation }
detection:
  selection:
    CommandLine|re|i: '\s(-o|--url|--?pool|-p)[\s=]stratum\d?\+(tcp|ssl|tls)://'
  usual:
    Image|re|i: '[\\/](e?grep|rg|git|echo)(\.exe)?$'
  condition: selection and not usual
---
title: A program was started with the options of a miner
id: picket-miner-options
author: Picket
description: Intruders install miners to earn money from other people's computers.
level: high
tags: [attack.t1496]
logsource: { category: process_creation }
detection:
  selection:
    - CommandLine|re|i: '\s(--donate-level[\s=]\d|--coin[\s=]monero|(-a|--algo)[\s=](rx/0|randomx|cryptonight|kawpow))'
    - Image|re|i: '[\\/](xmrig|minerd|cpuminer|xmr-stak)(\.exe)?$'
  usual:
    Image|re|i: '[\\/](e?grep|rg|git|echo)(\.exe)?$'
  condition: selection and not usual
