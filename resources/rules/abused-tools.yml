title: Windows ran a web page as a program
id: picket-remote-html-application
author: Picket
description: The page gets all your rights. Harmful shortcuts and attachments install malware this way.
level: high
tags: [attack.t1218.005]
logsource: { product: windows, category: process_creation }
detection:
  program:
    - Image|endswith: '\mshta.exe'
    - OriginalFileName: 'mshta.exe'
  source:
    CommandLine|contains: ['http://', 'https://', 'javascript:', 'vbscript:']
  condition: all of them
---
title: A Windows tool ran a script in place of a library
id: picket-remote-scriptlet
author: Picket
description: This gets a script past the rules about what may run.
level: high
tags: [attack.t1218.010]
logsource: { product: windows, category: process_creation }
detection:
  program:
    - Image|endswith: '\regsvr32.exe'
    - OriginalFileName: 'regsvr32.exe'
  source:
    CommandLine|re|i: ['[-/]i:\s*"?(https?|ftp):', '[-/]i:.*\bscrobj\b']
  condition: all of them
---
title: A Windows tool for libraries was made to run a script
id: picket-library-runner-script
author: Picket
description: This gets a script past the rules about what may run.
level: high
tags: [attack.t1218.011]
logsource: { product: windows, category: process_creation }
detection:
  program:
    - Image|endswith: '\rundll32.exe'
    - OriginalFileName: 'rundll32.exe'
  source:
    CommandLine|contains: ['javascript:', 'vbscript:', 'RunHTMLApplication']
  condition: all of them
---
title: A library disguised as another kind of file was run
id: picket-disguised-library
author: Picket
description: It has the name of a harmless file and lies in a folder that anyone can write to.
level: high
tags: [attack.t1218.011]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\rundll32.exe', '\regsvr32.exe']
    CommandLine|re|i: '^\S+\s+([-/]s\s+)?"?[^,"]*\\(appdata|programdata|temp|users\\public)\\[^,"]*\.(dat|txt|log|png|jpe?g|gif|bin|db|pdf)"?(\s*,|\s|$)'
  condition: selection
---
title: The certificate tool was used to download a file
id: picket-certificate-tool-download
author: Picket
description: Intruders use it because Windows trusts it.
level: high
tags: [attack.t1105]
logsource: { product: windows, category: process_creation }
detection:
  program:
    - Image|endswith: '\certutil.exe'
    - OriginalFileName: 'certutil.exe'
  download:
    CommandLine|windash|contains: ['-urlcache', '-verifyctl']
    CommandLine|contains: ['http://', 'https://']
  usual:
    CommandLine|contains: [' delete', '.crl', '.crt', '.cer']
  condition: program and download and not usual
---
title: The certificate tool was used to unpack a program
id: picket-certificate-tool-decode
author: Picket
description: The program arrived disguised as text.
level: medium
tags: [attack.t1140]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\certutil.exe'
    CommandLine|re|i: '\s[-/]decode(hex)?\s.*\.(exe|dll|ps1|bat|vbs|js|hta)\b'
  condition: selection
---
title: The update service was used to download a program
id: picket-background-transfer-download
author: Picket
description: Intruders use it because its downloads look like those of Windows.
level: medium
tags: [attack.t1197]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\bitsadmin.exe'
    CommandLine|re|i: ['/(transfer|addfile)\s.*https?://.*\.(exe|dll|ps1|bat|vbs|js|hta)\b', '/setnotifycmdline']
  condition: selection
---
title: A package was installed silently from the web
id: picket-remote-installer
author: Picket
description: Management tools do this, and so does malware.
level: low
tags: [attack.t1218.007]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\msiexec.exe'
    CommandLine|re|i|all: ['https?://', '\s[-/]q']
  condition: selection
---
title: A management tool ran a script disguised as a style sheet
id: picket-remote-stylesheet
author: Picket
description: This gets a script past the rules about what may run.
level: high
tags: [attack.t1220]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\wmic.exe'
    CommandLine|re|i: '/format:\s*"?(https?:|\\\\)'
  condition: selection
---
title: A trusted Windows tool ran code from a temporary folder
id: picket-trusted-tool-runs-temporary-code
author: Picket
description: Intruders have signed tools run their code, so that it is not blocked.
level: medium
tags: [attack.t1218]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\installutil.exe', '\regasm.exe', '\regsvcs.exe', '\cmstp.exe', '\odbcconf.exe', '\msxsl.exe']
    CommandLine|re|i: '\s.*(\\(appdata\\local\\temp|users\\public|downloads|windows\\tasks)\\|%te?mp%\\)[^\\]*\.(dll|exe|inf|xsl|rsp)\b'
  condition: selection
---
title: A Windows tool forced a library into a running program
id: picket-library-injected
author: Picket
description: The code then runs under the name of that program.
level: high
tags: [attack.t1055.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\mavinject.exe'
    CommandLine|contains: '/injectrunning'
    ParentImage|endswith|neq: '\AppVClient.exe'
  condition: selection
---
title: A script ran from a temporary folder
id: picket-temporary-script
author: Picket
description: Downloads and attachments land there.
level: low
tags: [attack.t1059.005]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\wscript.exe', '\cscript.exe']
    CommandLine|re|i: '(\\(temp|users\\public|downloads)\\|%te?mp%|%public%).*\.(js|jse|vbs|vbe|wsf)\b'
  condition: selection
---
title: A command listed who has power here
id: picket-accounts-surveyed
author: Picket
description: It is among the first things that an intruder asks.
level: low
tags: [attack.t1087]
logsource: { product: windows, category: process_creation }
detection:
  net:
    Image|endswith: '\net.exe'
    CommandLine|re|i:
      ['group\s+"?(administra\w+|(domain|enterprise) admins)"?\s*(/domain)?\s*$', '\s(user|group)\s.*/domain']
  trusts:
    Image|endswith: '\nltest.exe'
    CommandLine|contains: ['/domain_trusts', '/dclist']
  rights:
    Image|endswith: '\whoami.exe'
    CommandLine|contains: ['/priv', '/all']
  condition: 1 of them
---
title: A command tried to break out of a container
id: picket-container-escape
author: Picket
description: It sets a program for the host to run when a control group empties or a program crashes.
level: high
tags: [attack.t1611]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: ['>\s*\S*/release_agent\b', '\|/(tmp|dev/shm|var/lib/docker)/.*>\s*/proc/sys/kernel/core_pattern']
  condition: selection
