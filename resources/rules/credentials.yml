title: A program copied Windows's store of passwords
id: picket-password-dump
author: Picket
description: The copy lets an intruder sign in as the people who use this computer, here and elsewhere.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: critical
tags: [attack.t1003]
logsource: { category: process_creation }
detection:
  system_library:
    Image|re|i: '[\\/]rundll32(\.exe)?$'
    CommandLine|re|i|all: ['\bcomsvcs\b', 'minidump|#\+?0*24\b']
  debugger:
    CommandLine|re|i|all: ['\s[-/]m[amp]\s', '\slsass(\.exe)?\b']
  named_debugger:
    Image|re|i: '[\\/]procdump[^\\/]*$'
    CommandLine|contains: ' lsass'
  registry:
    Image|re|i: '[\\/]reg(\.exe)?$'
    CommandLine|re|i: '\s(save|export)\s+"?(hklm|hkey_local_machine)\\(sam|security)"?\s'
  condition: 1 of them
---
title: A copy of the memory that holds Windows's passwords was saved
id: picket-password-dump-file
author: Picket
description: Passwords and sign-in tokens can be read from it.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: high
tags: [attack.t1003.001]
logsource: { product: windows, category: file_event }
detection:
  selection:
    TargetFilename|re|i: '\\lsass[^\\]*\.(dmp|dump|zip)$'
  condition: selection
---
title: A program copied a database of accounts
id: picket-account-database-copy
author: Picket
description: It holds the password hashes of this computer or of the whole organisation.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: critical
tags: [attack.t1003.003]
logsource: { product: windows, category: process_creation }
detection:
  export:
    Image|endswith: '\ntdsutil.exe'
    CommandLine|re|i|all: ['\bifm\b|"i"', '\bcr(eate)?\s+f']
  copy:
    Image|endswith: ['\cmd.exe', '\powershell.exe', '\pwsh.exe', '\esentutl.exe', '\xcopy.exe', '\robocopy.exe']
    CommandLine|re|i|all: ['harddiskvolumeshadowcopy|\s/vss\b', 'ntds\.dit|\\config\\(sam|security)\b']
  condition: 1 of them
---
title: A password-stealing tool was run
id: picket-password-theft-tool
author: Picket
description: Its command line has the orders that such tools take.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: critical
tags: [attack.t1003]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    CommandLine|re|i:
      [
        '\b(sekurlsa|lsadump)::\w',
        'kerberos::(golden|ptt)',
        'invoke-(mimikatz|kerberoast)',
        '\s(kerberoast|asreproast|asktgt)\s+/',
      ]
  usual:
    Image|endswith: ['\findstr.exe', '\rg.exe', '\git.exe', '\grep.exe']
  condition: selection and not usual
---
title: Windows was told to protect passwords less
id: picket-clear-text-passwords-enabled
author: Picket
description: The change makes passwords readable in memory, ready to be stolen.
level: high
tags: [attack.t1112]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i:
      ['uselogoncredential\b.*\s(/d|-value)\s+"?(0x)?0*1\b', '(runasppl|lsacfgflags)\b.*\s(/d|-value)\s+"?(0x)?0+\b']
  condition: selection
---
title: A library was added to the part of Windows that checks passwords
id: picket-sign-in-package-added
author: Picket
description: Such a library sees every password as it is typed.
level: high
tags: [attack.t1547.005]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\reg.exe', '\powershell.exe', '\pwsh.exe']
    CommandLine|re|i|all:
      ['\sadd\s|-itemproperty\b.*-value', '\\control\\lsa', '(security|notification|authentication) packages']
  condition: selection
---
title: A command copied a browser's saved passwords or cookies
id: picket-browser-passwords-copied
author: Picket
description: They open your accounts to whoever has the copy.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: high
tags: [attack.t1555.003]
logsource: { category: process_creation }
detection:
  selection:
    Image|endswith:
      [
        '/cp',
        '/cat',
        '/curl',
        '/tar',
        '/zip',
        '/sqlite3',
        '/ditto',
        '/base64',
        '\cmd.exe',
        '\powershell.exe',
        '\pwsh.exe',
        '\xcopy.exe',
        '\esentutl.exe',
        '\curl.exe',
      ]
    CommandLine|re|i:
      [
        '(chrom(e|ium)|edge|brave-browser|opera)\b.*[\\/](login.?.?data|cookies)(["\s]|$)',
        'firefox.*[\\/](logins\.json|key4\.db)',
      ]
  condition: selection
---
title: A command read the password hashes
id: picket-password-hashes-read
author: Picket
description: Passwords can be guessed from them at leisure.
level: low
tags: [attack.t1003.008]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    Image|endswith: ['/cat', '/cp', '/head', '/tail', '/base64', '/xxd', '/strings', '/unshadow', '/tar', '/grep']
    CommandLine|re: '\s/etc/g?shadow-?(\s|$)'
  condition: selection
---
title: A command sent keys or passwords over the network
id: picket-secrets-uploaded
author: Picket
description: It named a file of secrets as what to send.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: high
tags: [attack.t1048]
logsource: { category: process_creation }
detection:
  upload:
    Image|endswith: ['/curl', '/wget', '\curl.exe', '\wget.exe']
    CommandLine|re|i: '(@|\s-T\s*|--(upload|post)-file[\s=])["'']?\S*(/etc/shadow|\.ssh[\\/]id_\w+|\.aws[\\/]credentials|\.git-credentials|\.kube[\\/]config)["'']?(\s|$)'
  pipe:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i: '\b(cat|tar|base64)\s[^|;&]*(/etc/shadow|\.ssh/id_\w+|\.aws/credentials)\s[^;&]*\|\s*(curl|nc|ncat)\s'
  condition: 1 of them
---
title: A command searched widely for keys or passwords
id: picket-search-for-secrets
author: Picket
description: Intruders look for secrets that open other computers.
level: low
tags: [attack.t1552.001]
logsource: { category: process_creation }
detection:
  names:
    Image|endswith: '/find'
    CommandLine|re|i: '\s/(home|root|users)?\s.*name\s+\S*(id_rsa|id_ed25519|\.kdbx|wallet\.dat)'
  content:
    Image|endswith: ['/grep', '/rg']
    CommandLine|re|i|all: ['private key', '\s/(home|root|users)?/?(\s|$)']
  windows:
    Image|endswith: ['\findstr.exe', '\reg.exe']
    CommandLine|re|i|all: ['\s/si?\b', '\sc?password\b']
  condition: 1 of them
---
title: A command listed stored passwords
id: picket-stored-passwords-listed
author: Picket
description: Intruders collect them to reach other computers and networks.
level: low
tags: [attack.t1555]
logsource: { product: windows, category: process_creation }
detection:
  wifi:
    Image|endswith: '\netsh.exe'
    CommandLine|contains|all: ['wlan', 'key=clear']
  vault:
    Image|endswith: ['\cmdkey.exe', '\vaultcmd.exe']
    CommandLine|contains: '/list'
  condition: 1 of them
---
title: A command read secrets out of the keychain
id: picket-keychain-dump
author: Picket
description: It asked for every password, or for the key that protects those of a browser.
advice: If you did not start this yourself, disconnect from the network now and tell your IT team. Then change your passwords from another device.
level: high
tags: [attack.t1555.001]
logsource: { product: macos, category: process_creation }
detection:
  selection:
    Image|endswith: '/security'
    CommandLine|re|i: ['dump-keychain\s.*-d', 'find-generic-password\s.*(chrome|brave|edge)']
  condition: selection
---
title: A script asked for your password
id: picket-false-password-prompt
author: Picket
description: The box looks like one from macOS, but what you type goes to the script.
advice: Do not type your password. If you did, change it from another device and tell your IT team.
level: high
tags: [attack.t1056.002]
logsource: { product: macos, category: process_creation }
detection:
  selection:
    Image|endswith: '/osascript'
    CommandLine|contains|all: ['display dialog', 'hidden answer', 'password']
  condition: selection
