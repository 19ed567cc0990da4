title: A program offered control of this computer over the network
id: picket-reverse-shell
author: Picket
description: It joins a command shell to a network connection, so whoever is at the other end can run anything as this user.
level: critical
tags: [attack.t1059.004]
logsource: { category: process_creation }
detection:
  redirection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i|all: ['/dev/(tcp|udp)/', '\b(ba|da|z|k)?sh\s+(-i\b|[0-2]?[<>]&)']
  named_pipe:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i|all:
      ['\b(mkfifo|mknod)\b', '\b(ba|da|z|k)?sh\s+(-i\b|[0-2]?[<>])', '\b(nc|ncat|netcat|openssl|telnet)\s']
  netcat:
    Image|re|i: '[\\/](nc|nc64|ncat|netcat)(\.\w+)?$'
    CommandLine|re|i: '\s(-[a-z]{0,5}[ec]|--(sh-)?exec)[\s=]+["'']?(\S*[\\/])?((ba|da|z)?sh|cmd|powershell)\b'
  socat:
    Image|re|i: '/socat\d?$'
    CommandLine|re|i|all:
      ['\b(tcp|udp|openssl)[\w-]*:', '\b(exec|system):["'']?(\S*/)?(ba|da|z)?sh(\s+-|[,"'']|\s*$|\s+(tcp|udp|openssl))']
  python:
    Image|re|i: '/python[\d.]*$'
    CommandLine|contains|all: [' -c ', 'socket', '.connect(']
    CommandLine|contains: ['dup2(', 'pty.spawn(']
  condition: 1 of them
---
title: A one-line script offered control of this computer over the network
id: picket-script-reverse-shell
author: Picket
description: It opens a network connection and hands it to a command shell.
level: critical
tags: [attack.t1059]
logsource: { category: process_creation }
detection:
  perl:
    Image|re|i: '/perl[\d.]*$'
    CommandLine|re|i|all: ['\bsocket\b', '\bconnect\b|peeraddr', '\b(exec|system)\b', 'stdin']
  php:
    Image|re|i: '/php[\d.]*$'
    CommandLine|re|i|all: ['fsockopen', '\b(exec|shell_exec|system|passthru|popen|proc_open)\(']
  ruby:
    Image|re|i: '/ruby[\d.]*$'
    CommandLine|re|i|all: ['tcpsocket\.(new|open)', '\b(exec|spawn|popen)\b']
  awk:
    Image|re|i: '/[gmn]?awk$'
    CommandLine|contains|all: ['/inet/tcp/', '|&', 'getline']
  node:
    Image|endswith: '/node'
    CommandLine|re|i|all: ['^\S+\s+-e\s', '\.connect\(', 'spawn\(["''](/bin/)?(ba)?sh["'']', '\.pipe\(\w+\.stdin']
  condition: 1 of them
---
title: PowerShell offered control of this computer over the network
id: picket-powershell-reverse-shell
author: Picket
description: It reads commands from a network connection and runs them.
level: critical
tags: [attack.t1059.001]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '[\\/](powershell|pwsh)(\.exe)?$'
    CommandLine|re|i|all: ['sockets\.tcp(client|listener)', 'getstream', '\b(iex|invoke-expression)\b']
  condition: selection
---
title: A program opened a command shell to the network
id: picket-bind-shell
author: Picket
description: Anyone who connects to its port can run commands as this user.
level: high
tags: [attack.t1059.004]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '/(busybox|u?telnetd)$'
    CommandLine|re|i: 'telnetd\b.*\s-l\s*(\S*/)?(ba|a)?sh\b'
  condition: selection
---
title: A script gave a shell a terminal
id: picket-terminal-upgrade
author: Picket
description: Intruders do this to make a bare remote shell comfortable to use.
level: low
tags: [attack.t1059.006]
logsource: { category: process_creation }
detection:
  selection:
    Image|re|i: '/python[\d.]*$'
    CommandLine|re|i: '-c\s.*pty.{0,3}\.spawn\(.{0,2}(/bin/)?(ba|z)?sh'
  condition: selection
---
title: A command shell made a network connection itself
id: picket-shell-connects-out
author: Picket
description: Shells leave the network to other programs, except when someone controls them from afar.
level: low
tags: [attack.t1095]
logsource: { category: network_connection }
detection:
  selection:
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh']
    Initiated: true
    Protocol: 'tcp'
  usual:
    DestinationIp|cidr: ['127.0.0.0/8', '::1/128']
  condition: selection and not usual
---
title: A program opened a tunnel into this computer
id: picket-reverse-tunnel
author: Picket
description: A tunnel lets someone outside reach this computer past the firewall.
level: low
tags: [attack.t1572]
logsource: { category: process_creation }
detection:
  ssh:
    Image|re|i: '[\\/](ssh|plink)(\.exe)?$'
    CommandLine|re: '\s-[a-zA-Z]*R\s*\S*\d'
  chisel:
    CommandLine|re: '\sclient\s.*\sR:(socks|\d)'
  ngrok:
    Image|re|i: '[\\/]ngrok(\.exe)?$'
    CommandLine|contains: [' tcp 22', ' tcp 3389', ' tcp 445']
  condition: 1 of them
---
title: Windows was set to pass connections on to another computer
id: picket-port-forwarding
author: Picket
description: Intruders use one computer as a bridge to others this way.
level: low
tags: [attack.t1090.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\netsh.exe'
    CommandLine|contains|all: ['portproxy', ' add ', 'connectaddress']
  condition: selection
---
title: Another computer ran a command here and collected its output
id: picket-remote-command-output
author: Picket
description: Sending the output to an administrative share on this computer is how attack tools run commands from afar.
level: high
tags: [attack.t1021.002]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: '\cmd.exe'
    CommandLine|re|i: '>\s*\\\\(127\.0\.0\.1|localhost)\\(admin|c)\$\\'
  condition: selection
---
title: A command was started on another computer
id: picket-command-on-another-computer
author: Picket
description: Administrators do this, and so do intruders who are spreading through a network.
level: low
tags: [attack.t1047]
logsource: { product: windows, category: process_creation }
detection:
  wmi:
    Image|endswith: '\wmic.exe'
    CommandLine|contains|all: ['/node:', 'process', 'call', 'create']
  service:
    Image|endswith: '\sc.exe'
    CommandLine|re|i: '\s\\\\\S+\s+(create|config)\s'
  task:
    Image|endswith: '\schtasks.exe'
    CommandLine|contains|all: ['/create', ' /s ']
  condition: 1 of them
---
title: A program tried to take the system account's rights
id: picket-service-pipe-elevation
author: Picket
description: It made a service write to its own pipe, which lets it pose as that service.
level: high
tags: [attack.t1134.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    ParentImage|endswith: '\services.exe'
    Image|endswith: '\cmd.exe'
    CommandLine|re|i|all: ['\becho\s', '>\s*\\\\\.\\pipe\\']
  condition: selection
