title: An Office document started a script
id: picket-document-starts-script
author: Picket
description: Documents have no ordinary need to run scripts. This is how a harmful attachment installs malware.
advice: Close the document. Unless it is a trusted one whose macros you know, disconnect from the network and tell your IT team.
level: high
tags: [attack.t1204.002]
logsource: { category: process_creation }
detection:
  selection:
    ParentImage|re|i: '[\\/](winword|excel|powerpnt|msaccess|mspub|onenote|microsoft (word|excel|powerpoint))(\.exe)?$'
    Image|re|i: '[\\/](cmd|powershell|pwsh|wscript|cscript|mshta|osascript|certutil|bitsadmin|wmic|curl)(\.exe)?$'
  condition: selection
---
title: A document viewer started a script
id: picket-viewer-starts-script
author: Picket
description: A viewer does this only when a harmful file has taken control of it.
level: high
tags: [attack.t1203]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    ParentImage|endswith:
      [
        '\acrord32.exe',
        '\acrobat.exe',
        '\foxitpdfreader.exe',
        '\sumatrapdf.exe',
        '\eqnedt32.exe',
        '\hh.exe',
        '\wordpad.exe',
      ]
    Image|endswith: ['\powershell.exe', '\pwsh.exe', '\wscript.exe', '\cscript.exe', '\mshta.exe', '\certutil.exe']
  condition: selection
---
title: A document started a command that reaches the network
id: picket-unix-document-starts-download
author: Picket
description: Documents have no ordinary need to do this. It is how a harmful attachment installs malware.
level: high
tags: [attack.t1204.002]
logsource: { category: process_creation }
detection:
  selection:
    ParentImage|endswith:
      ['/soffice.bin', '/soffice', '/evince', '/okular', '/gs', '/Microsoft Word', '/Microsoft Excel', '/Preview']
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox', '/curl', '/wget']
    CommandLine|re|i: '\b(curl|wget|nc|base64)\s|/dev/tcp/'
  condition: selection
---
title: A script was opened straight from an email or archive
id: picket-attachment-script
author: Picket
description: Scripts sent this way are nearly always malware.
level: medium
tags: [attack.t1566.001]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    Image|endswith: ['\wscript.exe', '\cscript.exe', '\mshta.exe']
    CommandLine|re|i: '\\(content\.outlook|temp\\(rar\$|7z|temp\d_)[^\\]*|temp\\[^\\]*\.zip[^\\]*)\\.*\.(js|jse|vbs|vbe|wsf|hta)\b'
  condition: selection
---
title: An Office document saved a program or script
id: picket-document-drops-program
author: Picket
description: This is how a harmful attachment installs malware.
level: high
tags: [attack.t1204.002]
logsource: { product: windows, category: file_event }
detection:
  selection:
    Image|endswith: ['\winword.exe', '\excel.exe', '\powerpnt.exe', '\eqnedt32.exe']
    TargetFilename|endswith: ['.exe', '.scr', '.hta', '.vbs', '.ps1', '.bat']
  condition: selection
---
title: A web server ran a command that intruders use
id: picket-web-server-shell
author: Picket
description: This is what happens when someone has planted a web shell or exploited the site.
level: high
tags: [attack.t1505.003]
logsource: { category: process_creation }
detection:
  selection:
    ParentImage|re|i: '[\\/](nginx|apache2|httpd|lighttpd|php-(fpm|cgi)[\d.]*|w3wp|tomcat\d*|uwsgi)(\.exe)?$'
    CommandLine|re|i: '(^|[\s;&|/\\"])(whoami|id|uname|ifconfig|ipconfig|netstat|curl|wget|nc|certutil|systeminfo|net1?\s+(user|group|localgroup))(\.exe)?([\s;&|"]|$)|/etc/passwd|/dev/tcp/|base64|\s-enc'
  condition: selection
---
title: A web application's account ran a command that intruders use
id: picket-service-account-shell
author: Picket
description: This is what happens when someone has exploited the application.
level: high
tags: [attack.t1190]
logsource: { product: linux, category: process_creation }
detection:
  selection:
    User: ['www-data', 'apache', 'nginx', 'tomcat', 'jetty', 'wildfly', 'confluence']
    ParentImage|re|i: '/(java|node|python[\d.]*|ruby[\d.]*)$'
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox']
    CommandLine|re|i: '\b(whoami|curl|wget|nc|base64)\b|/etc/passwd|/dev/tcp/|sh\s+-i\b|-c\s+id$'
  condition: selection
---
title: A database server ran a command that intruders use
id: picket-database-shell
author: Picket
description: Someone may have taken over the database through a weak password or a flaw in a site.
level: high
tags: [attack.t1505.001]
logsource: { category: process_creation }
detection:
  selection:
    ParentImage|re|i: '[\\/](sqlservr|mysqld|mariadbd|postgres|redis-server|mongod)(\.exe)?$'
    Image|endswith: ['/sh', '/bash', '/dash', '/zsh', '/ksh', '/ash', '/busybox', '\cmd.exe', '\powershell.exe']
    CommandLine|re|i: '\b(whoami|curl|wget|nc|certutil|base64|net\s+user)\b|/dev/tcp/|\s-enc|-c\s+id$'
  condition: selection
---
title: A web server saved a new script into its site
id: picket-web-shell-written
author: Picket
description: A planted page lets an intruder run commands through the site.
level: medium
tags: [attack.t1505.003]
logsource: { product: windows, category: file_event }
detection:
  selection:
    Image|endswith: '\w3wp.exe'
    TargetFilename|endswith: ['.aspx', '.ashx', '.asp']
  usual:
    TargetFilename|contains: '\Temporary ASP.NET Files\'
  condition: selection and not usual
---
title: A management service started a script
id: picket-remote-management-script
author: Picket
description: Management tools do this, and so do intruders who come from another computer.
level: low
tags: [attack.t1047]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    ParentImage|endswith: ['\wmiprvse.exe', '\wsmprovhost.exe', '\winrshost.exe', '\psexesvc.exe']
    Image|endswith: ['\cmd.exe', '\powershell.exe', '\pwsh.exe', '\wscript.exe', '\cscript.exe', '\mshta.exe']
  condition: selection
---
title: An HTML application started a script
id: picket-application-starts-script
author: Picket
description: HTML applications run with your full rights, and harmful ones go on to install malware.
level: medium
tags: [attack.t1218.005]
logsource: { product: windows, category: process_creation }
detection:
  selection:
    ParentImage|endswith: '\mshta.exe'
    Image|endswith:
      [
        '\powershell.exe',
        '\pwsh.exe',
        '\wscript.exe',
        '\cscript.exe',
        '\rundll32.exe',
        '\regsvr32.exe',
        '\schtasks.exe',
        '\bitsadmin.exe',
      ]
  condition: selection
