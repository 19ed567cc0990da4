Target amd64-unicode
Name "${NAME}"
OutFile "${OUT}"
RequestExecutionLevel admin
ManifestDPIAware true
; The MSI is compressed already.
SetCompress off
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${NAME}"
VIAddVersionKey FileDescription "${NAME} Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey CompanyName "${PUBLISHER}"
VIAddVersionKey LegalCopyright "MIT licence"

!include MUI2.nsh
!define MUI_WELCOMEPAGE_TEXT "Picket watches this computer's files, programs and network traffic, and says when something is wrong.$\r$\n$\r$\nIt is installed for every user, and monitors from now on."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_LANGUAGE English

Section
  ; Not $PLUGINSDIR: making that fails if a monitor of the temporary folder, such as Picket, is looking at its name.
  StrCpy $1 "$PROGRAMFILES64\Picket Setup"
  CreateDirectory $1
  File "/oname=$1\picket.msi" "${MSI}"
  ExecWait '"$SYSDIR\msiexec.exe" /i "$1\picket.msi" /qn /norestart' $0
  Delete "$1\picket.msi"
  RMDir $1
  SetErrorLevel $0
  ; 3010 is a success that wants a restart.
  ${If} $0 != 0
  ${AndIf} $0 != 3010
    Abort "Windows Installer ended with error $0."
  ${EndIf}
SectionEnd
