title: A program ran from shared memory
id: picket-run-from-shared-memory
author: Picket
description: Software is not installed in /dev/shm. Intruders run tools there because it leaves nothing on the disk.
advice: If you did not put it there, end the process and tell your IT team.
level: medium
tags: [attack.t1564]
logsource: { category: process_creation }
detection:
  program:
    Image|startswith: ['/dev/shm/', '/run/shm/', '/dev/mqueue/']
  script:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: '^\S+\s+/(dev|run)/shm/'
  condition: 1 of them
---
title: A program ran from memory, with no file
id: picket-run-from-memory
author: Picket
description: A program that has no file cannot be found on the disk afterwards.
level: medium
tags: [attack.t1620]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|re: '^/?memfd:'
  usual:
    - Image|contains: ['memfd:runc', 'memfd:crun', 'memfd:lxc']
    - ParentImage|endswith: ['/runc', '/crun', '/containerd-shim-runc-v2']
  condition: selection and not usual
---
title: A program ran from a temporary folder
id: picket-run-from-temporary-folder
author: Picket
description: Installers and builds do this. So does malware, because anyone can write there.
level: low
tags: [attack.t1204.002]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: ['^(/private)?/(tmp|var/tmp)/([^/]+/){0,2}[^/]+$', '\\(appdata\\local|windows)\\temp\\[^\\]+$']
  script:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re: '^\S+\s+(/private)?/(tmp|var/tmp)/([^/\s]+/){0,2}[^/\s]+(\s|$)'
  usual:
    Image|contains: ['/.mount_', '/go-build', '/node_modules/']
  condition: (selection or script) and not usual
---
title: A hidden program ran from a temporary folder
id: picket-hidden-temporary-program
author: Picket
description: Its name, or that of its folder, keeps it out of ordinary listings.
level: medium
tags: [attack.t1564.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|re: '^((/private)?/(tmp|var/tmp)|/Users/Shared)/(\.[^/]+|(\.[. ]+|\.\w{1,2}|\.(X11|ICE|XIM|font|Test)-unix)/.+)$'
  condition: selection
---
title: A program posed as part of the kernel
id: picket-false-kernel-thread
author: Picket
description: Kernel threads have no file. This program took the name of one to be overlooked.
level: high
tags: [attack.t1036.004]
logsource: { product: linux, category: process_creation }
detection:
  borrowed_title:
    Image|re: '^/.+/'
    CommandLine|re: '^\[(kworker|kthreadd|ksoftirqd|kswapd|migration|rcu_|watchdog)'
  borrowed_name:
    Image|re: '^/.+/\[?(kworker\w*|kthreadd\w*|ksoftirqd\w*|kswapd\d*)\]?$'
  condition: 1 of them
---
title: A program posed as a part of Windows
id: picket-false-system-program
author: Picket
description: It has the name of a core Windows program and is not stored where that program is.
level: high
tags: [attack.t1036.005]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith:
      [
        '\svchost.exe',
        '\lsass.exe',
        '\csrss.exe',
        '\winlogon.exe',
        '\smss.exe',
        '\wininit.exe',
        '\spoolsv.exe',
        '\taskhostw.exe',
      ]
    Image|re: '^[A-Za-z]:'
  usual:
    Image|re|i: '^[a-z]:\\(windows|\$windows\.~bt\\newos\\windows)\\(system32|syswow64|winsxs)\\'
  condition: selection and not usual
---
title: A Windows tool ran under another name
id: picket-renamed-system-tool
author: Picket
description: Renaming a tool that can run or fetch code gets it past checks that go by name.
level: medium
tags: [attack.t1036.003]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    OriginalFileName:
      [
        'cmd.exe',
        'powershell.exe',
        'mshta.exe',
        'wscript.exe',
        'cscript.exe',
        'rundll32.exe',
        'regsvr32.exe',
        'certutil.exe',
        'bitsadmin.exe',
        'wmic.exe',
      ]
  usual:
    Image|endswith:
      [
        '\cmd.exe',
        '\powershell.exe',
        '\mshta.exe',
        '\wscript.exe',
        '\cscript.exe',
        '\rundll32.exe',
        '\regsvr32.exe',
        '\certutil.exe',
        '\bitsadmin.exe',
        '\wmic.exe',
      ]
  condition: selection and not usual
---
title: A program posed as a document
id: picket-program-posing-as-document
author: Picket
description: Its name is made to look like that of a document, so that someone opens it.
level: high
tags: [attack.t1036.007]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|re|i: ['\.(pdf|docx?|xlsx?|pptx?|jpe?g|png|txt)[\s_]*\.(exe|scr|com|pif)$', '\u202e']
  condition: selection
---
title: A program ran from a folder that holds no software
id: picket-run-from-unused-folder
author: Picket
description: Intruders hide programs in the Recycle Bin and in system folders that anyone can write to.
level: medium
tags: [attack.t1564]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|re|i: '^[a-z]:\\(\$recycle\.bin\\|perflogs\\|users\\public\\((music|pictures|videos|libraries)\\)?[^\\]+$|windows\\(fonts|tasks|debug|tracing|help)\\)'
  condition: selection
---
title: A library from a temporary folder was forced into a program
id: picket-preload-from-temporary-folder
author: Picket
description: A preloaded library can change whatever the program does.
level: medium
tags: [attack.t1574.006]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox', '/env', '/sudo']
    CommandLine|re: '\b(LD_PRELOAD|DYLD_INSERT_LIBRARIES)=["'']?(/private)?/(tmp|var/tmp|dev/shm)/[^/\s]+(\s|$)'
  condition: selection
---
title: A kernel module was loaded from a temporary folder
id: picket-kernel-module-from-temporary-folder
author: Picket
description: Code in the kernel can hide anything, including itself.
level: high
tags: [attack.t1547.006]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|endswith: ['/insmod', '/kmod']
    CommandLine|re: 'insmod\s+(/private)?/(tmp|var/tmp|dev/shm)/'
  condition: selection
