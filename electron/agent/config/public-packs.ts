/** What `picket content update` downloads. */
export interface PublicPack {
  name: string;
  url: string;
  /** The one kind of content that is taken from it. */
  kind: string;
  /** Of the download. A pack without one follows its publisher's latest release. */
  sha256?: string;
}

export const PUBLIC_PACKS: readonly PublicPack[] = [
  {
    name: 'sigmahq',
    kind: 'sigma',
    url: 'https://github.com/SigmaHQ/sigma/releases/latest/download/sigma_all_rules.zip',
  },
  {
    name: 'ember2024-model',
    kind: 'model',
    url: 'https://huggingface.co/joyce8/EMBER2024-benchmark-models/resolve/main/EMBER2024_all.model',
    sha256: 'af4ec038685797c586142d177965fe451cac96f424f631aeb66f8d116c161d07',
  },
];
